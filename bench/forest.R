#!/usr/bin/env Rscript
# Makes a map with a 90% interval as soil mappers do today: terra, and ranger's quantile forest.
# It prints the seconds, to set beside those of `ipsm predict --method kriging --interval 0.9`.
# usage: bench/forest.R SAMPLES.csv TARGET CATEGORICAL_LAYER SHARE RASTER...
# Only SHARE of the rows are mapped, from the middle of the grid, and their time is scaled up by cells.
# If HELD_OUT names a table of other sites, it also prints R2 and the interval's coverage at those.
arguments <- commandArgs(trailingOnly = TRUE)
samples <- read.csv(arguments[1])
categorical <- arguments[3]
share <- as.numeric(arguments[4])
seconds <- function(work) system.time(work)[["elapsed"]]

covariates <- terra::rast(arguments[-(1:4)])
if (terra::nlyr(covariates) == length(arguments) - 4) {
  names(covariates) <- tools::file_path_sans_ext(basename(arguments[-(1:4)]))
}
fitting <- seconds({
  table <- terra::extract(covariates, as.matrix(samples[c("x", "y")]))
  classes <- sort(unique(table[[categorical]]))
  table[[categorical]] <- factor(table[[categorical]], classes)
  forest <- ranger::ranger(
    x = table, y = samples[[arguments[2]]], num.trees = 500, quantreg = TRUE, seed = 1, verbose = FALSE
  )
})

quantiles <- function(forest, cells) {
  cells[[categorical]] <- factor(cells[[categorical]], classes)
  cells[[categorical]][is.na(cells[[categorical]])] <- classes[1]
  predict(forest, cells, type = "quantiles", quantiles = c(0.05, 0.5, 0.95), verbose = FALSE)$predictions
}
rows <- round(nrow(covariates) * (0.5 + c(-share, share) / 2))
part <- covariates[max(rows[1], 1):rows[2], , drop = FALSE]
mapping <- seconds(
  terra::predict(part, forest, fun = quantiles, na.rm = TRUE, filename = tempfile(fileext = ".tif"))
)
mapped <- function(raster) terra::global(raster[[categorical]], "notNA")[[1]]
scaled <- mapping * mapped(covariates) / mapped(part)
cat(sprintf(
  "fit %.1f s, map %.1f s (%.1f s for %.0f cells), in all %.1f s\n",
  fitting, scaled, mapping, mapped(part), fitting + scaled
))

if (nzchar(Sys.getenv("HELD_OUT"))) {
  sites <- read.csv(Sys.getenv("HELD_OUT"))
  observed <- sites[[arguments[2]]]
  predicted <- quantiles(forest, terra::extract(covariates, as.matrix(sites[c("x", "y")])))
  cat(sprintf(
    "R2 %.4f, coverage %.4f\n",
    1 - sum((predicted[, 2] - observed)^2) / sum((observed - mean(observed))^2),
    mean(predicted[, 1] <= observed & observed <= predicted[, 3])
  ))
}
