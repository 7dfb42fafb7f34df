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

read_table <- function(path) {
  utils::read.csv(path, check.names = FALSE, encoding = "UTF-8", na.strings = "")
}

# NULL for a shard, which has no maps yet.
read_maps <- function(maps) {
  if (NROW(maps) > 0) {
    stats::setNames(terra::rast(maps$path), maps$name)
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

result_of <- function(command, report, out) {
  out <- if (!is.null(out)) path.expand(out)
  in_folder <- function(name) read_table(file.path(out, name))
  result <- switch(command,
    predict = if (file.exists(file.path(out, "points.csv")) && NROW(report[["maps"]]) == 0) {
      in_folder("points.csv")
    } else {
      read_maps(report[["maps"]])
    },
    validate = in_folder("validation.csv"),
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
