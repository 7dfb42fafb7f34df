// Labels a tile by union-find with one work-item a cell. Each cell ends up with the position of
// its patch's first cell, whatever the order in which the work-items ran.

#define SEGMENT 32
#define TILE_ARGUMENTS                                                                             \
    global const float *cells, volatile global int *parents, int width, int count, int diagonals

static int root_of(volatile global int *parents, int cell)
{
    for (int parent = parents[cell]; parent != cell; parent = parents[cell])
        cell = parent;
    return cell;
}

static void join(volatile global int *parents, int a, int b)
{
    a = root_of(parents, a);
    b = root_of(parents, b);
    while (a != b) {
        int low = min(a, b), high = max(a, b);
        // If `high` got a parent meanwhile, that one has to be joined instead.
        int before = atomic_min(&parents[high], low);
        a = before == high ? low : before;
        b = low;
    }
}

// Points each cell at the start of its run within a segment of the row.
kernel void label_start(TILE_ARGUMENTS)
{
    int cell = get_global_id(0), start = cell;
    if (cell >= count)
        return;
    int limit = cell - cell % width % SEGMENT;
    while (start > limit && cells[start - 1] == cells[cell])
        start--;
    parents[cell] = start;
}

kernel void label_merge(TILE_ARGUMENTS)
{
    int cell = get_global_id(0), column = cell % width, above = cell - width;
    if (cell >= count)
        return;
    float value = cells[cell];
    bool left = column > 0 && cells[cell - 1] == value;
    if (left && column % SEGMENT == 0)
        join(parents, cell, cell - 1);
    if (above < 0)
        return;
    bool corner = column > 0 && cells[above - 1] == value;
    if (cells[above] == value) {
        if (!(left && corner))
            join(parents, cell, above);
    } else if (diagonals) {
        if (corner && !left)
            join(parents, cell, above - 1);
        if (column + 1 < width && cells[above + 1] == value)
            join(parents, cell, above + 1);
    }
}

kernel void label_flatten(TILE_ARGUMENTS)
{
    int cell = get_global_id(0);
    if (cell < count)
        parents[cell] = root_of(parents, cell);
}
