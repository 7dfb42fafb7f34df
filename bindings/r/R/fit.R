# Fits a model to a data frame, and turns frames into the arrays that the library takes.

# The library holds covariates as floats, which have every whole number up to this one.
largest_exact_float <- 2^24

# Whole numbers stand for themselves, so that they match the codes in a raster.
levels_of <- function(column) {
  labels <- levels(as.factor(column))
  codes <- suppressWarnings(as.numeric(labels))
  whole <- !anyNA(codes) && all(codes == round(codes) & abs(codes) <= largest_exact_float)
  if (whole && !anyDuplicated(codes)) codes else labels
}

# A class that the model has not seen gets a code of its own.
class_codes <- function(column, levels, name) {
  if (is.character(levels)) {
    if (is.numeric(column) && !all(is.na(column)) && !any(column %in% levels)) {
      misuse(name, " has numbers, but the model knows it by labels such as ", levels[1])
    }
    return(replace(match(as.character(column), levels, nomatch = 0), is.na(column), NA))
  }
  if (is.numeric(column)) {
    return(column)
  }
  codes <- suppressWarnings(as.numeric(as.character(column)))
  if (all(is.na(codes)) && !all(is.na(column))) {
    misuse(name, " has labels, but the model knows it by codes such as ", levels[1])
  }
  replace(codes, is.na(codes) & !is.na(column), min(levels) - 1)
}

# A row for each covariate, and a column for each point.
covariate_matrix <- function(frame, levels) {
  rows <- Map(function(column, name) {
    if (NCOL(column) != 1) {
      misuse(name, " makes several columns; give each as a covariate of its own")
    }
    if (!is.null(levels[[name]])) {
      column <- class_codes(column, levels[[name]], name)
    } else if (is_class(column) && !all(is.na(column))) {
      misuse(name, " was numeric when the model was fitted")
    }
    as.double(column)
  }, frame, names(frame))
  do.call(rbind, unname(rows))
}

# A plain data frame, its coordinates with a column for each point, and their CRS if it is known.
located <- function(data, coords, crs = NULL) {
  if (inherits(data, "SpatVector")) {
    data <- sf::st_as_sf(data)
  }
  if (inherits(data, "sf")) {
    return(located_layer(data, coords, crs))
  }
  data <- as.data.frame(data)
  if (is.null(coords)) {
    return(list(data = data))
  }
  if (!all(coords %in% names(data)) || !all(vapply(data[coords], is.numeric, TRUE))) {
    misuse("the data has no numeric columns ", coords[1], " and ", coords[2], ". Name the ",
           "coordinates with `coords`, or fit with coords = NULL to do without")
  }
  list(data = data, xy = rbind(as.double(data[[coords[1]]]), as.double(data[[coords[2]]])))
}

located_layer <- function(layer, coords, crs) {
  data <- as.data.frame(sf::st_drop_geometry(layer))
  if (is.null(coords)) {
    return(list(data = data))
  }
  if (!all(sf::st_is(layer, "POINT"))) {
    misuse("the layer must consist of points")
  }
  known <- !is.na(sf::st_crs(layer))
  if (known && !is.null(crs)) {
    layer <- sf::st_transform(layer, crs)
  }
  xy <- sf::st_coordinates(layer)[, 1:2, drop = FALSE]
  data[coords] <- list(xy[, 1], xy[, 2])
  c(located(data, coords), list(crs = if (known) sf::st_crs(layer)$wkt))
}

# The dot of a formula leaves the coordinates out, and what is subtracted is not needed again.
model_frame <- function(formula, data, coords) {
  dot <- data[setdiff(names(data), setdiff(coords, all.vars(formula)))]
  terms <- stats::terms(formula, data = dot)
  labels <- attr(terms, "term.labels")
  if (attr(terms, "response") == 0 || length(labels) == 0) {
    misuse("the formula needs a target and covariates, as in clay ~ slope + geology")
  }
  if (any(attr(terms, "order") > 1) || !is.null(attr(terms, "offset"))) {
    misuse("join the covariates with + alone: the model finds their interactions itself")
  }
  formula <- stats::reformulate(labels, formula[[2]], env = environment(formula))
  stats::model.frame(formula, data, na.action = stats::na.pass)
}

check_fit_arguments <- function(coords, weights, options, rows) {
  if (!is.null(coords) && (!is.character(coords) || length(coords) != 2)) {
    misuse("`coords` takes the names of two columns, or NULL")
  }
  if (!is.null(weights) && (!is.numeric(weights) || length(weights) != rows)) {
    misuse("`weights` needs a number for each row of the data")
  }
  if (sum(nzchar(names(options))) != length(options)) {
    misuse("each further option needs a name")
  }
  if (any(c("columns", "target") %in% names(options))) {
    misuse("the formula gives the target and the columns")
  }
}

ipsm_fit <- function(formula, data, coords = c("x", "y"), weights = NULL, method = "kriging", ...,
                     quiet = !interactive()) {
  options <- list(...)
  weights <- eval(substitute(weights), as.data.frame(data), parent.frame())
  check_fit_arguments(coords, weights, options, NROW(as.data.frame(data)))
  points <- located(data, coords, options[["samples_crs"]])
  frame <- model_frame(stats::as.formula(formula, parent.frame()), points$data, coords)
  target <- names(frame)[1]
  categorical <- union(options[["categorical"]], names(Filter(is_class, frame[-1])))
  classes <- is_class(frame[[1]]) || isTRUE(options[["classes"]])
  levels <- lapply(frame[intersect(names(frame)[-1], categorical)], levels_of)
  target_levels <- if (classes) stats::setNames(list(levels_of(frame[[1]])), target)

  job <- new_job("fit")
  on.exit(end_job(job))
  options[c("columns", "target", "categorical", "classes", "method", "samples_crs")] <- list(
    names(frame)[-1], target, categorical, classes, method, options[["samples_crs"]] %||% points$crs
  )
  set_options(job, options)
  handle <- checked(job, .Call(c_model_fit, job$handle, covariate_matrix(frame[-1], levels),
                               points$xy, covariate_matrix(frame[1], target_levels),
                               if (!is.null(weights)) as.double(weights), listener(job, quiet)))
  terms <- stats::terms(frame)
  structure(class = "ipsm_model", list(
    call = match.call(),
    terms = terms,
    data = points$data[intersect(names(points$data), c(all.vars(terms), coords))],
    coords = coords,
    crs = options[["samples_crs"]],
    threads = options[["threads"]],
    levels = levels,
    classes = if (classes) levels(as.factor(frame[[1]])),
    codes = if (classes) class_codes(levels(as.factor(frame[[1]])), target_levels[[1]], target),
    description = jsonlite::parse_json(.Call(c_model_describe, handle), simplifyVector = TRUE),
    saved = .Call(c_model_save, handle),
    loaded = list2env(list(fitted = handle), parent = emptyenv())
  ))
}
