# Made the files of this folder from Debian's r-cran-sp, with gdal-bin.
# usage, in this folder: Rscript export.R
library(sp)
data(meuse, meuse.grid)

columns <- c("x", "y", "cadmium", "copper", "lead", "zinc", "om", "lime", "landuse")
write.csv(meuse[columns], "samples.csv", row.names = FALSE, quote = FALSE, na = "")

meuse.grid[c("ffreq", "soil")] <- lapply(meuse.grid[c("ffreq", "soil")], as.integer)
gridded(meuse.grid) <- ~ x + y
dir.create("covariates", showWarnings = FALSE)
for (layer in c("dist", "ffreq", "soil")) {
  text <- tempfile(fileext = ".asc")
  write.asciigrid(meuse.grid[layer], text, na.value = -9999)
  system2("gdal_translate", c("-q -a_srs EPSG:28992 -co COMPRESS=DEFLATE -ot",
                              if (layer == "dist") "Float32" else "Int16",
                              text, file.path("covariates", paste0(layer, ".tif"))))
}
