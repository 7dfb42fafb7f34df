# Scores a random forest and kriging on the folds of a run of `ipsm validate`; see accuracy.sh.
# Usage: Rscript bench/peers.R TABLE.csv CATEGORICAL_LAYERS property|class
# The table has x, y, fold, observed, and then a column for each layer.
arguments <- commandArgs(trailingOnly = TRUE)
samples <- read.csv(arguments[1], stringsAsFactors = TRUE)
classes <- arguments[3] == "class"
for (layer in strsplit(arguments[2], ",")[[1]]) samples[[layer]] <- factor(samples[[layer]])
layers <- names(samples)[-(1:4)]
observed <- samples$observed

# `method` takes training and held rows, and gives a matrix with a row for each held one.
across_folds <- function(method) {
    held <- split(seq_along(observed), samples$fold)
    parts <- lapply(held, function(rows) as.matrix(method(samples[-rows, ], samples[rows, ])))
    do.call(rbind, parts)[order(unlist(held)), , drop = FALSE]
}

forest <- function(columns) function(training, held) {
    fitted <- ranger::ranger(x = training[columns], y = training$observed, num.trees = 500,
                             quantreg = !classes, seed = 1, verbose = FALSE)
    estimates <- predict(fitted, held, seed = 1)$predictions
    if (classes) return(as.character(estimates))
    cbind(estimates, predict(fitted, held, type = "quantiles", quantiles = c(0.05, 0.95))$predictions)
}

kriging <- function(training, held) {
    training <- aggregate(observed ~ x + y, training, mean)
    seen <- gstat::variogram(observed ~ 1, ~x + y, training)
    model <- suppressWarnings(gstat::fit.variogram(seen, gstat::vgm("Exp")))
    gstat::krige(observed ~ 1, ~x + y, training, held, model, nmax = 100, debug.level = 0)$var1.pred
}

score <- function(estimates) {
    if (classes) return(mean(estimates[, 1] == observed))
    1 - sum((estimates[, 1] - observed)^2) / sum((observed - mean(observed))^2)
}

set.seed(1)
plain <- across_folds(forest(layers))
figures <- c(score(plain), score(across_folds(forest(c(layers, "x", "y")))))
if (!classes)
    figures <- c(figures, score(across_folds(kriging)),
                 mean(plain[, 2] <= observed & observed <= plain[, 3]),
                 mean(plain[, 3] - plain[, 2]) / sd(observed))
cat(figures, "\n")
