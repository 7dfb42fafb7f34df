# Writes a function and a help page for each command, from the library's own tables.

library_file <- dyn.load("src/ipsm.so")
commands <- jsonlite::parse_json(.Call(getNativeSymbolInfo("c_commands", library_file)))

# What a command returns, where that is more than its report or one table. See R/results.R.
several_products <- "A list with a \\code{SpatRaster} for each product."
values <- c(
  predict = paste("A \\code{SpatRaster} with a layer for each map.",
                  "With \\code{at}, a data frame of the points."),
  change = paste("A \\code{SpatRaster} with a layer for each map of the change.",
                 "The report says whether it differs from none."),
  validate = "A data frame with the held-out prediction of each sample. The report has the scores.",
  suggest = "A data frame of the sites.",
  totals = paste("A data frame with a row for each region and map.",
                 "Its attribute \\code{whole_area} has the rows of all regions together."),
  calc = "A \\code{SpatRaster}, or a number.",
  patches = paste("A list of the raster \\code{labels} and the data frames \\code{patches} and",
                  "\\code{classes}."),
  batch = several_products,
  merge = several_products
)

hints <- c(
  flag = "\\code{TRUE} or \\code{FALSE}",
  list = "A vector",
  repeated = "A vector or a list, whose names stand before \\samp{=}",
  path = "A path or \\link[=ipsm-package]{an R object}",
  number = "A number",
  integer = "A whole number"
)

r_name <- function(name) chartr("-", "_", name)

escape <- function(text) gsub("([\\\\%{}])", "\\\\\\1", text)

# Prose names options as R does.
prose <- function(text) {
  text <- escape(text)
  found <- gregexpr("--[a-z][a-z-]*", text)
  regmatches(text, found) <- lapply(regmatches(text, found), function(options) {
    sprintf("\\code{%s}", r_name(substring(options, 3)))
  })
  gsub("`ipsm ([a-z]+)`", "\\\\code{ipsm_\\1}", text)
}

argument <- function(name, help, default = "NULL") {
  data.frame(name = r_name(name), help = help, default = default)
}

option_argument <- function(option) {
  flag <- option$kind == "flag"
  hint <- if (length(option$choices) > 0) {
    paste("Takes", toString(sprintf("\\code{\"%s\"}", escape(unlist(option$choices)))))
  } else if (option$name == "out") {
    "By default it is temporary, and goes when R ends"
  } else if (option$kind %in% names(hints)) {
    hints[[option$kind]]
  }
  form <- if (option$kind == "repeated") sprintf("The form is \\samp{%s}", escape(option$value))
  help <- paste0(c(prose(option$help), hint, form), ".", collapse = " ")
  argument(option$name, help, if (flag) "FALSE" else "NULL")
}

# The first word of a synopsis names the input: COVARIATE... gives `covariates`.
input_argument <- function(synopsis) {
  word <- regmatches(synopsis, regexec("^[[']*([A-Z]+)(\\.\\.\\.)?", synopsis))[[1]]
  if (length(word) == 0) {
    return(NULL)
  }
  help <- switch(word[2],
    COVARIATE = ,
    RASTER = "a \\code{SpatRaster}, paths, or a list of these.",
    EXPRESSION = "the expression, as text.",
    "the path."
  )
  argument(paste0(tolower(word[2]), if (nzchar(word[3])) "s"), help)
}

arguments_of <- function(command) {
  variables <- if (grepl("NAME=", command$arguments, fixed = TRUE)) {
    argument("variables", paste("a named list of rasters, paths, numbers and texts, or a",
                                "\\code{SpatRaster} whose layers go by their names."))
  }
  quiet <- argument("quiet", "show no progress.", "!interactive()")
  options <- do.call(rbind, lapply(command$options, option_argument))
  all <- rbind(input_argument(command$arguments), variables, options, quiet)
  all[!duplicated(all$name), ]
}

signature <- function(arguments) {
  quoted <- vapply(arguments$name, function(name) deparse(as.name(name), backtick = TRUE), "")
  paste0("(\n", paste0("  ", quoted, " = ", arguments$default, collapse = ",\n"), "\n)")
}

section <- function(name, ...) c(sprintf("\\%s{", name), ..., "}")

items <- function(arguments) sprintf("\\item{%s}{%s}", arguments$name, arguments$help)

write_page <- function(name, title, ...) {
  heading <- sprintf("\\name{%s}\n\\alias{%s}\n\\title{%s}", name, name, title)
  writeLines(c(heading, ...), sprintf("man/generated-%s.Rd", name), useBytes = TRUE)
}

# Returns the function's source.
write_command <- function(command) {
  name <- paste0("ipsm_", r_name(command$name))
  arguments <- arguments_of(command)
  value <- if (command$name %in% names(values)) {
    values[[command$name]]
  } else {
    "A data frame if the command writes a table, and otherwise its report, as a list."
  }
  write_page(
    name, sub("^(.)", "\\U\\1", escape(command$summary), perl = TRUE),
    section("description", prose(command$description), "",
            sprintf("It runs the command \\samp{ipsm %s}.", command$name)),
    section("usage", paste0(name, signature(arguments))),
    section("arguments", items(arguments)),
    section("value", value, "\\code{\\link{ipsm_report}} gives the report of a result."),
    section("seealso", "\\link{ipsm-package} for the kinds of input, and for examples.")
  )
  sprintf("%s <- function%s {\n  run_command(\"%s\", mget(names(formals())), sys.call())\n}\n",
          name, signature(arguments), command$name)
}

names(commands) <- vapply(commands, `[[`, "", "name")
writeLines(vapply(commands[names(commands) != "fit"], write_command, ""), "R/commands.R")

# ipsm_fit takes these from its own arguments.
from_formula <- c("columns", "target", "method")
fit_options <- do.call(rbind, lapply(commands$fit$options, option_argument))
write_page(
  "ipsm_fit_options", "Further options of a model",
  section("description", "\\code{\\link{ipsm_fit}} takes these by name.",
          section("describe", items(fit_options[!fit_options$name %in% from_formula, ])))
)
