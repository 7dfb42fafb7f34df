#!/usr/bin/env Rscript
# Cross-validates kriging and a random forest on a folder of surveys, with the same folds for both.
# It prints the tables of docs/accuracy.md. CONTRIBUTING.md describes the folder.
# usage: bench/surveys.R FOLDER [SURVEY...]
# It needs the R packages ranger and jsonlite.
arguments <- commandArgs(trailingOnly = TRUE)
if (length(arguments) == 0) stop("usage: bench/surveys.R FOLDER [SURVEY...]", call. = FALSE)
script <- sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE))
ipsm <- Sys.getenv("IPSM", file.path(dirname(script), "../build/ipsm"))

trees <- 300
level <- 0.9
# A survey without a column of the scheme's name gets these folds from ipsm.
schemes <- list(random = c("--folds", "5"), spatial = c("--folds", "spatial", "--blocks", "5"))

read_survey <- function(folder) {
  survey <- jsonlite::fromJSON(file.path(folder, "meta.json"))
  survey <- lapply(survey[c("targets", "class_targets", "covariates", "categorical")], unlist)
  survey$points <- read.csv(file.path(folder, "points.csv"), check.names = FALSE, na.strings = c("NA", ""))
  survey
}

# Gives the rows of validation.csv, which are in the order of the points.
kriging <- function(points, survey, target, classes, scheme) {
  work <- tempfile()
  dir.create(work)
  on.exit(unlink(work, recursive = TRUE))
  write.csv(points, file.path(work, "points.csv"), row.names = FALSE)
  status <- system2(ipsm, shQuote(c(
    "validate", "--samples", file.path(work, "points.csv"), "--target", target, "--out", file.path(work, "scores"),
    "--columns", paste(survey$covariates, collapse = ","),
    if (length(survey$categorical)) c("--categorical", paste(survey$categorical, collapse = ",")),
    if (classes) "--classes" else c("--interval", level),
    if (scheme %in% names(points)) c("--fold-column", scheme) else schemes[[scheme]]
  )), stdout = FALSE, stderr = file.path(work, "log"))
  log <- paste(readLines(file.path(work, "log")), collapse = "\n")
  if (status != 0) stop(log, call. = FALSE)
  rows <- read.csv(file.path(work, "scores/validation.csv"), na.strings = "")
  if (nrow(rows) != nrow(points)) stop("ipsm left out some sites of ", target, ":\n", log, call. = FALSE)
  rows
}

forest <- function(points, survey, target, classes, folds) {
  features <- points[c(survey$covariates, "x", "y")]
  features[survey$categorical] <- lapply(features[survey$categorical], factor)
  observed <- if (classes) factor(points[[target]]) else points[[target]]
  rows <- data.frame(predicted = rep(NA, nrow(points)), lower = NA, upper = NA)
  for (fold in unique(folds)) {
    held <- folds == fold
    model <- ranger::ranger(
      x = features[!held, ], y = observed[!held, drop = TRUE], num.trees = trees, quantreg = !classes,
      seed = 1, verbose = FALSE
    )
    rows$predicted[held] <- as.vector(predict(model, features[held, ], seed = 1)$predictions)
    if (!classes) {
      limits <- predict(model, features[held, ], type = "quantiles", quantiles = (1 + c(-level, level)) / 2)
      rows[held, c("lower", "upper")] <- limits$predictions
    }
  }
  rows
}

# The interval score is the width plus a penalty for each miss, in SDs of the property.
score <- function(rows, observed, classes) {
  if (classes) return(c(fit = mean(rows$predicted == rows$observed), coverage = NA, interval = NA))
  variance <- mean((observed - mean(observed))^2)
  miss <- pmax(rows$lower - observed, observed - rows$upper, 0)
  c(
    fit = 1 - mean((rows$predicted - observed)^2) / variance, coverage = mean(miss == 0),
    interval = mean(rows$upper - rows$lower + 2 / (1 - level) * miss) / sqrt(variance)
  )
}

score_target <- function(name, survey, target) {
  classes <- target %in% survey$class_targets
  points <- survey$points[complete.cases(survey$points[c("x", "y", target, survey$covariates)]), ]
  observed <- points[[target]]
  message(name, ": ", target)
  scores <- sapply(names(schemes), simplify = FALSE, function(scheme) {
    ours <- kriging(points, survey, target, classes, scheme)
    theirs <- cbind(forest(points, survey, target, classes, ours$fold), observed)
    c(kriging = score(ours, observed, classes), forest = score(theirs, observed, classes))
  })
  data.frame(survey = name, target, classes, sites = nrow(points), t(unlist(scores)))
}

print_table <- function(title, results, measure, format) {
  if (nrow(results) == 0) return(invisible())
  figures <- results[paste(rep(names(schemes), each = 2), c("kriging", "forest"), measure, sep = ".")]
  line <- function(...) cat("|", paste(c(...), collapse = " | "), "|\n")
  cat("\n### ", title, "\n\n", sep = "")
  line("Survey", "Target", "Sites", "Random: kriging", "Random: forest", "Spatial: kriging", "Spatial: forest")
  cat("|", rep("---|", 7), "\n", sep = "")
  for (i in seq_len(nrow(results))) {
    line(results$survey[i], results$target[i], results$sites[i], sprintf(format, unlist(figures[i, ])))
  }
  line(sprintf("Mean of %d", nrow(results)), "", "", sprintf(format, colMeans(figures)))
}

chosen <- if (length(arguments) > 1) arguments[-1] else basename(dirname(Sys.glob(file.path(arguments[1], "*/meta.json"))))
if (length(chosen) == 0) stop("no folder in ", arguments[1], " has a meta.json", call. = FALSE)
set.seed(1)
results <- do.call(rbind, lapply(chosen, function(name) {
  survey <- read_survey(file.path(arguments[1], name))
  do.call(rbind, lapply(c(survey$targets, survey$class_targets), score_target, name = name, survey = survey))
}))
properties <- results[!results$classes, ]
print_table("R2 of each property", properties, "fit", "%.3f")
print_table("Share of classes that is right", results[results$classes, ], "fit", "%.3f")
print_table("Share of samples inside the 90% interval", properties, "coverage", "%.3f")
print_table("Interval score", properties, "interval", "%.2f")
