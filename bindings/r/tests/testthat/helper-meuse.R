meuse <- system.file("extdata", "meuse", package = "ipsm")
folder <- file.path(meuse, "covariates")
files <- file.path(folder, c("dist.tif", "ffreq.tif", "soil.tif"))
table <- file.path(meuse, "samples.csv")
samples <- read.csv(table, na.strings = c("", "NA"))
classes <- c("ffreq", "soil")
on_disk <- function() terra::rast(files)
in_memory <- function() terra::setValues(terra::rast(on_disk()), terra::values(on_disk()))
cells <- function(raster) unname(terra::values(raster))

# The samples with their covariates, as terra finds them.
sites <- cbind(samples, terra::extract(on_disk(), as.matrix(samples[c("x", "y")])))
sites[classes] <- lapply(sites[classes], factor)

# The program is the reference. IPSM holds its path.
program <- function(command, ..., out = tempfile()) {
  testthat::skip_if(Sys.getenv("IPSM") == "", "IPSM does not name the program")
  status <- system2(Sys.getenv("IPSM"), shQuote(c(command, ..., "--out", out, "--quiet")),
                    stdout = FALSE, stderr = FALSE)
  stopifnot(status == 0)
  out
}

on_meuse <- function(command, ...) {
  program(command, folder, "--categorical", "ffreq,soil", "--samples", table, ...)
}

maps_in <- function(out, names) terra::rast(file.path(out, paste0(names, ".tif")))

zinc_maps <- function(covariates, points = table, ...) {
  ipsm_predict(covariates, points, "zinc", categorical = classes, ...)
}
