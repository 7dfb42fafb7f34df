test_that("every command has a function, with all its options", {
  commands <- jsonlite::parse_json(.Call(c_commands))
  expect_gt(length(commands), 10)
  for (command in Filter(function(command) command$name != "fit", commands)) {
    options <- gsub("-", "_", vapply(command$options, `[[`, "", "name"))
    found <- getExportedValue("ipsm", paste0("ipsm_", gsub("-", "_", command$name)))
    expect_identical(setdiff(options, names(formals(found))), character())
  }
  expect_identical(ipsm_report(zinc_maps(folder))$version, format(packageVersion("ipsm")))
})

test_that("R's values become the texts of options", {
  texts <- function(name, value) option_texts(options_of("predict")[[name]], name, value)
  expect_identical(texts("depths", c(0, 5, 15)), "0,5,15")
  expect_identical(texts("tile", c(512, 256)), "512x256")
  expect_identical(texts("chunk", 1e5), "100000")
  expect_identical(as.numeric(texts("lambda", 1 / 3)), 1 / 3)
  expect_identical(texts("nodata", c(ndvi = 0)), "\"ndvi=0\"")
  expect_identical(texts("units", c(zinc = "mg/kg", om = "%")), c("zinc=mg/kg", "om=%"))
  expect_identical(texts("bounds", c(0, 100)), "0:100")
  expect_identical(texts("bounds", list(om = c(0, 100), ph = "3:9")), c("om=0:100", "ph=3:9"))
  expect_identical(texts("composition", c("sand", "silt", "clay")), "sand,silt,clay")
  expect_length(texts("overwrite", FALSE), 0)
  expect_error(texts("interval", c(0.5, 0.9)), "one value")
  expect_error(texts("interval", NA), "NA")
})

test_that("the example makes the program's maps", {
  before <- setwd(tempdir())
  grDevices::pdf(NULL)
  on.exit({
    grDevices::dev.off()
    setwd(before)
  })
  example <- new.env(parent = globalenv())
  sys.source(system.file("examples", "meuse.R", package = "ipsm"), example)
  out <- on_meuse("predict", "--target", "zinc", "--transform", "log")
  layers <- c("zinc", "zinc_lower", "zinc_upper")
  expect_identical(cells(example$maps[[layers]]), cells(maps_in(out, layers)))
})

test_that("tables come back as data frames", {
  found <- ipsm_validate(in_memory(), samples, "zinc", categorical = classes, folds = 5)
  out <- on_meuse("validate", "--target", "zinc", "--folds", "5")
  expect_identical(found$predicted, read.csv(file.path(out, "validation.csv"))$predicted)
  expect_equal(ipsm_report(found)$targets$metrics$rmse,
               sqrt(mean((found$predicted - found$observed)^2, na.rm = TRUE)), tolerance = 1e-6)

  out <- on_meuse("suggest", "--count", "3", out = tempfile(fileext = ".csv"))
  found <- ipsm_suggest(folder, count = 3, samples = samples, categorical = classes)
  expect_identical(found[c("x", "y")], read.csv(out)[c("x", "y")])

  totals <- ipsm_totals(in_memory()$dist, regions = in_memory()$soil)
  means <- terra::zonal(on_disk()$dist, on_disk()$soil)$dist
  expect_equal(totals$mean[1:3], means, tolerance = 1e-5)

  found <- ipsm_patches(in_memory()$soil)
  expect_equal(nrow(found$patches), max(cells(found$labels), na.rm = TRUE))
  expect_equal(nrow(found$classes), 3)
})

test_that("a model and statistics go back in as objects", {
  model <- ipsm_tune(folder, table, "zinc", categorical = classes)
  file <- on_meuse("tune", "--target", "zinc", out = tempfile(fileext = ".json"))
  expected <- maps_in(on_meuse("predict", "--target", "zinc", "--model", file), "zinc")
  statistics <- ipsm_stats(folder, categorical = classes)
  maps <- zinc_maps(folder, model = unserialize(serialize(model, NULL)), stats = statistics)
  expect_identical(cells(maps$zinc), cells(expected))
})

test_that("expressions give rasters or numbers, and scripts print", {
  dist <- in_memory()$dist
  expect_equal(cells(ipsm_calc("d * k", list(d = dist, k = 2))), 2 * cells(dist))
  expect_equal(ipsm_calc("zonal_mean(dist)", on_disk()), mean(cells(dist), na.rm = TRUE),
               tolerance = 1e-5)
  script <- tempfile(fileext = ".ma")
  writeLines("print(n + zonal_max(read(map)))", script)
  expect_output(ipsm_run(script, list(n = 39, map = in_memory()$soil)), "^42$")
  expect_error(ipsm_calc("d", list(dist)), "needs a name")
})

test_that("a batch gives each product's maps", {
  job <- tempfile(fileext = ".ini")
  writeLines(c(paste(c("covariates", "samples", "out"), "=", c(folder, table, tempfile())),
               "categorical = ffreq,soil", "[a]", "target = zinc", "[b]", "target = lead"), job)
  products <- ipsm_batch(job)
  expect_named(products, c("a", "b"))
  expect_identical(cells(products$a), cells(zinc_maps(folder)))
})

test_that("shards merge", {
  out <- tempfile()
  zinc_maps(folder, out = out, shard = "1/2")
  zinc_maps(folder, out = out, shard = "2/2")
  expect_identical(cells(ipsm_merge(out)[[1]]), cells(zinc_maps(folder)))
})

test_that("reports print, and a plan makes no map", {
  report <- ipsm_check(folder, samples, "zinc", categorical = classes)
  expect_output(print(report), "cells *: .*3103")
  expect_gte(ipsm_devices()$threads, 1)
  out <- tempfile()
  expect_output(expect_null(zinc_maps(folder, explain = TRUE, out = out)), "[Ss]tage")
  expect_false(file.exists(file.path(out, "zinc.tif")))
})

test_that("formulas are maps, and realisations a file of their own", {
  maps <- zinc_maps(folder, propagate = c(high = "max(zinc, 0) > 500"), save_realisations = 2)
  out <- on_meuse("predict", "--target", "zinc", "--propagate", "high = zinc > 500")
  expect_identical(cells(maps[["high"]]), cells(maps_in(out, "high")))
  expect_equal(terra::nlyr(terra::rast(ipsm_report(maps)$realisations$files$path)), 2)
})

test_that("a change takes dates, and gives its maps", {
  meuse <- system.file("extdata", "meuse", package = "ipsm")
  first <- cbind(read.csv(file.path(meuse, "samples.csv")), date = as.Date("2000-05-12"))
  later <- transform(first, date = as.Date("2010-06-01"), zinc = zinc + 30)
  maps <- ipsm_change(file.path(meuse, "covariates"), rbind(first, later), target = "zinc",
                      time = "date", from = 2000, to = 2010)
  expect_equal(mean(terra::values(maps[["zinc_change"]]), na.rm = TRUE), 30, tolerance = 0.02)
})
