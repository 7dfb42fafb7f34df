// Kadane's scan for the best rectangle, with one work-item for each strip of the prefix sums.

kernel void scan_strips(global const long *prefixes, global long *best, int length, int breadth,
                        int first, int count)
{
    int item = get_global_id(0);
    int from = first + item / (breadth + 1), to = item % (breadth + 1);
    if (item >= count || to <= from)
        return;
    long running = 0, most = 0;
    for (int row = 0; row < length; row++, prefixes += breadth + 1) {
        running = max(running + prefixes[to] - prefixes[from], 0L);
        most = max(most, running);
    }
    best[item] = most;
}
