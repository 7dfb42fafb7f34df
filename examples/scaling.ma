# Functions for other scripts to import; see covariates.ma.
def standardise(x):
    return (x - zonal_mean(x)) / zonal_sd(x)

def relative_height(z, radius=5):
    "From 0 in the lowest cell around to 1 in the highest; a half on level ground."
    low = focal_min(z, radius)
    span = focal_max(z, radius) - low
    return where(span > 0, (z - low) / span, mask(0.5, z))
