# The methods of a fitted model.

# The library's model, for these options. It is loaded from the saved text when it is first wanted,
# which is how a model survives saveRDS.
model_handle <- function(model, options) {
  key <- if (length(options) == 0) "fitted" else paste(names(options), options, collapse = " ")
  if (is.null(.Call(c_model_describe, model$loaded[[key]]))) {
    job <- new_job("fit")
    on.exit(end_job(job))
    set_options(job, c(options, threads = model$threads))
    model$loaded[[key]] <- checked(job, .Call(c_model_load, job$handle, model$saved,
                                              listener(job, quiet = TRUE)))
  }
  model$loaded[[key]]
}

# A data frame of all that the model gives. Classes are still codes.
predict_points <- function(model, newdata, options) {
  points <- located(newdata, model$coords, model$crs)
  terms <- stats::delete.response(model$terms)
  absent <- setdiff(intersect(all.vars(terms), names(model$data)), names(points$data))
  if (length(absent) > 0) {
    misuse("the new data lacks ", toString(absent))
  }
  frame <- stats::model.frame(terms, points$data, na.action = stats::na.pass)
  handle <- model_handle(model, options)
  names <- unlist(jsonlite::parse_json(.Call(c_model_describe, handle))$results)
  job <- new_job("fit")
  on.exit(end_job(job))
  set_options(job, list(threads = model$threads))
  results <- checked(job, .Call(c_model_predict, job$handle, handle,
                                covariate_matrix(frame, model$levels), points$xy, length(names),
                                listener(job, quiet = TRUE)))
  results[is.na(results)] <- NA
  stats::setNames(as.data.frame(results), names)
}

# A column for every class. One without a sample has the probability 0.
class_probabilities <- function(model, results) {
  columns <- lapply(sprintf("probability_%.0f", model$codes), function(name) {
    results[[name]] %||% (0 * results[[1]])
  })
  data.frame(stats::setNames(columns, model$classes), check.names = FALSE)
}

predict_raster <- function(model, raster, type, interval, ...) {
  in_numbers <- function(model, data, ...) {
    data.matrix(as.data.frame(predict(model, data, type, interval)))
  }
  if (!is.null(model$crs) && nzchar(terra::crs(raster)) && !is.null(model$coords) &&
        terra::crs(raster, proj = TRUE) != terra::crs(terra::rast(crs = model$crs), proj = TRUE)) {
    misuse("the raster's CRS is not that of the model's samples")
  }
  maps <- terra::interpolate(raster, model, in_numbers, xyNames = model$coords %||% c(".x", ".y"),
                             ...)
  if (!is.null(model$classes) && type != "prob") {
    terra::set.cats(maps, 1, data.frame(id = seq_along(model$classes), prediction = model$classes))
  }
  empty <- predict(model, model$data[0, , drop = FALSE], type, interval)
  stats::setNames(maps, if (is.data.frame(empty)) names(empty) else "prediction")
}

predict.ipsm_model <- function(object, newdata = object$data, type = c("response", "prob", "all"),
                               interval = NULL, ...) {
  type <- match.arg(type)
  if (inherits(newdata, "SpatRaster")) {
    return(predict_raster(object, newdata, type, interval, ...))
  }
  if (type == "prob" && is.null(object$classes)) {
    misuse("only a model of classes has probabilities")
  }
  options <- c(list(interval = interval)[!is.null(interval)], if (type == "prob") {
    list(probabilities = TRUE)
  })
  results <- predict_points(object, newdata, options)
  if (type == "prob") {
    return(class_probabilities(object, results))
  }
  if (!is.null(object$classes)) {
    results[[1]] <- factor(results[[1]], object$codes, object$classes)
    class <- match(names(results), sprintf("probability_%.0f", object$codes))
    names(results)[!is.na(class)] <- paste0("probability_", object$classes[class[!is.na(class)]])
  }
  if (type == "response" && is.null(interval)) results[[1]] else results
}

summary.ipsm_model <- function(object, ...) {
  found <- object$description
  structure(class = "summary.ipsm_model", list(
    formula = stats::formula(object$terms),
    method = found[["method"]],
    samples = found[["samples"]],
    classes = object$classes,
    importance = found[["importance"]]
  ))
}

print.summary.ipsm_model <- function(x, digits = 3, ...) {
  cat("ipsm model: ", deparse1(x$formula), "\n", sep = "")
  cat("Method ", x$method, ", ", x$samples, " samples",
      if (!is.null(x$classes)) paste0(", ", length(x$classes), " classes"), "\n", sep = "")
  if (NROW(x$importance) > 0) {
    cat("\nImportance:\n")
    print(x$importance, digits = digits, row.names = FALSE)
  }
  invisible(x)
}

print.ipsm_model <- function(x, ...) {
  brief <- summary(x)
  brief$importance <- NULL
  print(brief, ...)
  invisible(x)
}

plot.ipsm_model <- function(x, most = 20, xlab = "Share of importance", ...) {
  importance <- summary(x)$importance
  if (NROW(importance) == 0) {
    misuse("the method ", x$description$method, " does not rank its covariates")
  }
  shown <- utils::tail(importance[order(importance$share), ], most)
  graphics::dotchart(shown$share, shown$name, xlab = xlab, ...)
  invisible(shown)
}
