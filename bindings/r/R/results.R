# Turns what a command wrote into R's objects.

# The text is kept, so that a model or statistics can go back into the library unrounded.
new_report <- function(json) {
  if (!is.null(json)) {
    report <- jsonlite::parse_json(json, simplifyVector = TRUE)
    structure(report, json = json, class = "ipsm_report")
  }
}

ipsm_report <- function(x) {
  if (inherits(x, "ipsm_report")) {
    return(x)
  }
  attr(x, "ipsm_report") %||% misuse("this is no result of ipsm, or it has no report")
}

print.ipsm_report <- function(x, ...) {
  utils::str(x[names(x)], max.level = 2, give.attr = FALSE, no.list = TRUE)
  invisible(x)
}

# The columns of ipsm's own tables that hold names.
name_columns <- c("target", "method", "region", "map", "units", "total_units", "stratum",
                  "main_stratum")

# `names` stay text. `classes` become numbers only if all are codes, which loses nothing. Any other
# column holds numbers, unless it is that of the user's own file.
read_table <- function(path, names = name_columns, classes = c("fold", "class"), foreign = FALSE) {
  table <- utils::read.csv(path, check.names = FALSE, encoding = "UTF-8", na.strings = "",
                           colClasses = "character")
  table[] <- Map(function(texts, name) {
    numbers <- utils::type.convert(texts, as.is = TRUE, na.strings = character())
    given <- unique(texts[!is.na(texts)])
    changes <- if (name %in% classes) {
      !all(grepl("^(0|-?[1-9]\\d{0,14})$", given))
    } else {
      foreign && (any(grepl("^0\\d", given)) || anyDuplicated(numbers[match(given, texts)]) > 0)
    }
    if (name %in% names || changes || !(is.numeric(numbers) || length(given) == 0)) {
      # An apostrophe keeps a spreadsheet from running text as a formula.
      sub("^'(\\s*[-=+@])", "\\1", texts)
    } else {
      if (length(given) == 0) as.double(numbers) else numbers
    }
  }, table, base::names(table))
  table
}

class_targets <- function(values) {
  model <- values[["model"]]
  if (isTRUE(values[["classes"]]) || is.null(model)) {
    return(if (isTRUE(values[["classes"]])) values[["target"]])
  }
  text <- if (is.character(model)) readLines(model, warn = FALSE, encoding = "UTF-8")
  text <- text %||% attr(model, "json") %||% model$saved
  targets <- jsonlite::parse_json(paste(text, collapse = "\n"), simplifyVector = TRUE)$targets
  targets$target[targets$classes]
}

# The caller's own points, with the results that follow their numbers in the table.
read_points <- function(path, values) {
  classes <- class_targets(values)
  classes <- c(classes, paste0(classes, "_predicted"))
  table <- read_table(path, NULL, classes, foreign = is.character(values$at))
  if (is.character(values$at)) {
    return(table)
  }
  results <- table[-seq_len(match(row_column, names(table)))]
  points <- if (!inherits(values$at, "sfc")) attributes_of(values$at)
  if (NCOL(points) == 0 || is.null(points)) {
    return(results)
  }
  points[names(results)] <- results[match(seq_len(nrow(points)), table[[row_column]]), ]
  points
}

# In the C locale terra opens no path with an accent, so it gets copies of such maps.
open_raster <- function(paths) {
  if (!all(suppressWarnings(file.exists(paths)))) {
    Encoding(paths) <- "unknown"
    copies <- tempfile(rep("ipsm-", length(paths)), fileext = ".tif")
    file.copy(c(paths, paste0(paths, ".aux.xml")), c(copies, paste0(copies, ".aux.xml")))
    paths <- copies
  }
  terra::rast(paths)
}

# NULL for a shard, which has no maps yet.
read_maps <- function(maps) {
  if (NROW(maps) > 0) {
    stats::setNames(open_raster(maps$path), maps$name)
  }
}

read_products <- function(report) {
  products <- jsonlite::parse_json(attr(report, "json"), simplifyVector = TRUE,
                                   simplifyDataFrame = FALSE)[["products"]]
  names(products) <- unlist(lapply(products, `[[`, "section"))
  lapply(products, function(product) {
    field <- function(name) vapply(product[["maps"]], `[[`, "", name)
    read_maps(data.frame(path = field("path"), name = field("name")))
  })
}

read_file <- function(path) {
  switch(tolower(sub(".*\\.", "", path)),
    csv = read_table(path),
    gpkg = as.data.frame(terra::vect(path))
  )
}

# Regions get one row each, so that the table can be joined to them and added up.
by_region <- function(table, values) {
  whole <- table$region %in% "(whole area)" & !is.null(values[["regions"]])
  rows <- function(chosen) `rownames<-`(table[chosen, ], NULL)
  structure(rows(!whole), whole_area = if (any(whole)) rows(whole))
}

result_of <- function(command, values, report, out) {
  out <- if (!is.null(out)) path.expand(out)
  in_folder <- function(name) read_table(file.path(out, name))
  result <- switch(command,
    change = ,
    predict = if (!is.null(values[["at"]])) {
      read_points(file.path(out, "points.csv"), values)
    } else {
      read_maps(report[["maps"]])
    },
    validate = read_table(file.path(out, "validation.csv"), classes = c(
      "fold", if (length(class_targets(values)) > 0) c("observed", "predicted")
    )),
    extract = read_table(out, c(values[["id"]], values[["profile"]]), class_targets(values)),
    totals = by_region(read_table(out), values),
    batch = ,
    merge = if (!is.null(report)) read_products(report),
    calc = terra::rast(out),
    patches = list(labels = terra::rast(file.path(out, "labels.tif")),
                   patches = in_folder("patches.csv"), classes = in_folder("classes.csv")),
    if (!is.null(out)) read_file(out)
  )
  if (is.null(result)) {
    return(report)
  }
  attr(result, "ipsm_report") <- report
  result
}
