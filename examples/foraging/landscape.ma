# The maps of the foraging model. landscape.c binds dem, seed and out, and perhaps habitat and
# forage. With `blank`, dem gives only the grid.
z = read(dem)

def noise(stream):
    x = random(z, seed=3 * seed + stream)
    for i in range(3):
        x = focal_mean(x, 4)
    return (x - zonal_mean(x)) / zonal_sd(x)

# A winding valley that rises to the east and fills 46% of the grid.
if argument("blank", false):
    east = column(z) / columns(z)
    across = abs((row(z) / rows(z) - 0.5 - 0.2 * sin(2 * pi * east)) / 0.23)
    z = where(across < 1, 1600 + 500 * east + 300 * across + 60 * noise(0), null)

if argument("habitat", "") == "":
    kind = 1 + floor(clamp(3 + 1.5 * noise(1), 0, 5))
else:
    kind = read(habitat)
    assert zonal_sum(kind not in [1, 2, 3, 4, 5, 6]) == 0, "habitat codes must be 1 to 6"

if argument("forage", "") == "":
    per_hectare = pick(kind - 1, [1600, 900, 500, 350, 600, 200])
    per_hectare *= 0.8 + 0.4 * random(z, seed=3 * seed + 2)
else:
    per_hectare = read(forage)
    assert zonal_sum(per_hectare < 0) == 0, "forage must not be negative"

inside = isvalid(z) and isvalid(kind) and isvalid(per_hectare)
grazed = where(inside, per_hectare > 0, 0)
assert zonal_sum(grazed) > 0, "no cell has elevation, habitat and forage"

# Slopes that face north gather snow, and those that face south lose it. Edges count as level.
exposure = cover(0.6 * min(slope(z) / 20, 1) * cos(radians(aspect(z))), 0)
ground = where(inside, z, null)
shadow = ground < zonal_min(ground) + 0.25 * (zonal_max(ground) - zonal_min(ground))

low_grassland = where(grazed, kind <= 4 and z <= 2100, 0)
write(where(zonal_sum(low_grassland) > 0, low_grassland, grazed), out + "/bison_range.tif")
write(where(inside, (1 + exposure) * where(shadow, 0.6, 1), 0), out + "/snow_factor.tif")
write(where(inside, per_hectare * cell_area(z) / 10000, 0), out + "/forage.tif")
print(sqrt(zonal_mean(mask(cell_area(z), ground))))
