// For each cell of a row, the column whose source is nearest; -1 stands for none. That column
// never moves left as the cell moves right, so two solved cells bound all that lie between them.
// A work-group solves one row, halving the stride between solved cells in each round.

kernel void nearest_columns(global const int *gaps, global int *nearest, int width, long across,
                            long down)
{
    gaps += get_group_id(0) * width;
    nearest += get_group_id(0) * width;
    for (int stride = 1 << (31 - clz(width)); stride > 0; stride /= 2) {
        long step = 2L * stride * get_local_size(0);
        for (long x = stride - 1 + 2L * stride * get_local_id(0); x < width; x += step) {
            int first = x >= stride ? nearest[x - stride] : 0;
            int last = x + stride < width ? nearest[x + stride] : width - 1;
            long least = LONG_MAX;
            int best = -1;
            for (int column = first; first >= 0 && column <= last; column++) {
                long gap = gaps[column];
                long square = across * (x - column) * (x - column) + down * gap * gap;
                if (gap >= 0 && square < least) {
                    least = square;
                    best = column;
                }
            }
            nearest[x] = best;
        }
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}
