# A folder of terrain covariates for `ipsm predict`, from one reading of a DEM.
# ipsm run covariates.ma dem=dem.tif out=covariates
from scaling import relative_height, standardise

z = read(dem)
layers = [
    ["height", standardise(z)],
    ["slope", slope(z)],
    ["northness", mask(cover(cos(radians(aspect(z))), 0), slope(z))],
    ["plan", plan_curvature(z)],
    ["profile", profile_curvature(z)],
]
layers += [["position_" + str(radius), relative_height(z, radius)] for radius in [3, 10]]
for name, layer in layers:
    write(layer, out + "/" + name + ".tif")
