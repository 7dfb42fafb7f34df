// A work-item holds WIDTH cells in one vector.

#define JOIN_NOW(a, b) a##b
#define JOIN(a, b) JOIN_NOW(a, b)
typedef JOIN(float, WIDTH) cells;
typedef JOIN(int, WIDTH) mask;
