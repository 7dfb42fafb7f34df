# Waves from a drop in the middle of a lake, by the shallow-water equations on a staggered grid.
# ipsm run shallow_water.ma bed=dem.tif level=900 drop=2 steps=200 out=surface.tif
#
# The surface lies at the cells' centres, u on their east sides and v on their south sides. Shores,
# nulls and the edges of the grid are walls, which reflect.
gravity = 9.81
ground = read(bed)
wet = cover(ground < level, 0)
assert zonal_max(wet), "no ground lies below the level"
depth = where(wet, level - ground, 0)
open_east = wet and cover(wet[0, 1], 0)
open_south = wet and cover(wet[1, 0], 0)
dx = cell_width(ground)
dy = cell_height(ground)
r = row(ground)
c = column(ground)
last_row = rows(ground) - 1
last_column = columns(ground) - 1

# Heights count from the level at rest, which keeps their digits.
spread = argument("spread", 4)
rise = wet * drop * exp(-((r - last_row / 2) ** 2 + (c - last_column / 2) ** 2) / spread ** 2)
u = 0 * wet
v = 0 * wet

# The fastest wave crosses less than half a cell in a step.
dt = 0.4 * zonal_min(mask(min(dx, dy), ground)) / sqrt(gravity * zonal_max(depth + abs(rise)))

def at(x, down, right):
    return cover(x[down, right], 0)

# Semi-Lagrangian advection: take the value from where the water was a step ago.
def carried(x, east, south, lowest_row, lowest_column):
    from_row = clamp(r - clamp(south * dt / dy, -1, 1), 0, lowest_row)
    from_column = clamp(c - clamp(east * dt / dx, -1, 1), 0, lowest_column)
    return sample(x, from_row, from_column, 2)

for step in range(steps):
    v_at_u = ((v + at(v, -1, 0)) + (at(v, 0, 1) + at(v, -1, 1))) / 4
    u_at_v = ((u + at(u, 0, -1)) + (at(u, 1, 0) + at(u, 1, -1))) / 4
    moved_u = carried(u, u, v_at_u, last_row, last_column - 1)
    moved_v = carried(v, u_at_v, v, last_row - 1, last_column)
    u = where(open_east, moved_u - gravity * dt * (rise[0, 1] - rise) / dx, 0)
    v = where(open_south, moved_v - gravity * dt * (rise[1, 0] - rise) / dy, 0)

    # What leaves one cell enters the next, so no water is lost.
    water = max(depth + rise, 0)
    eastward = u * where(u > 0, water, at(water, 0, 1))
    southward = v * where(v > 0, water, at(water, 1, 0))
    rise -= dt * ((eastward - at(eastward, 0, -1)) / dx + (southward - at(southward, -1, 0)) / dy)

print("seconds", steps * dt, "fastest", zonal_max(hypot(u, v)))
write(where(wet, level + rise, null), out)
