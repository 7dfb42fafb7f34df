# A model in the form that caret::train takes.

ipsm_caret <- function(coords = NULL) {
  list(
    label = "Similarity kriging",
    library = "ipsm",
    type = c("Regression", "Classification"),
    parameters = data.frame(parameter = "method", class = "character", label = "Method"),
    grid = function(x, y, len = NULL, search = "grid") {
      data.frame(method = formals(ipsm_fit)$method)
    },
    # caret fixes the names of these arguments.
    fit = function(x, y, wts, param, lev, last, classProbs, ...) { # nolint: object_name_linter.
      data <- as.data.frame(x)
      data$.outcome <- y
      formula <- stats::as.formula(".outcome ~ .", baseenv())
      do.call("ipsm_fit", list(formula, quote(data), coords, wts, as.character(param$method), ...,
                               quiet = TRUE))
    },
    predict = function(modelFit, newdata, submodels = NULL) { # nolint: object_name_linter.
      predict(modelFit, newdata)
    },
    prob = function(modelFit, newdata, submodels = NULL) { # nolint: object_name_linter.
      predict(modelFit, newdata, type = "prob")
    },
    varImp = function(object, ...) {
      importance <- summary(object)$importance
      importance <- importance[importance$name %in% object$description$covariates, ]
      data.frame(Overall = importance$share, row.names = importance$name)
    },
    predictors = function(x, ...) x$description$covariates,
    levels = function(x) x$classes,
    sort = function(x) x
  )
}
