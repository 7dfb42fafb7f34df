# It prints, and then works for minutes unless it is stopped.
endless <- tempfile(fileext = ".ma")
writeLines(c("dist = read(map)", "print(1)", "while zonal_max(dist) > 0:",
             "    dist = focal_mean(dist, 3) + 1"), endless)

test_that("failures are errors, in R's words", {
  expect_error(zinc_maps(folder, max_uncertainty = 7), "`max_uncertainty`",
               class = "ipsm_usage_error")
  expect_error(ipsm_predict(folder, samples, "100%s gold"), "100%s gold", class = "ipsm_error")
  expect_error(zinc_maps(folder, samples[0, ]), "empty table")
  expect_error(zinc_maps(folder, 3), "`samples` takes")
  expect_error(zinc_maps(samples), "not a data.frame")
  expect_error(zinc_maps(terra::rast()), "no values")
})

test_that("notes are warnings, which may end the call", {
  samples$zinc[3] <- NA
  expect_warning(maps <- zinc_maps(folder, samples), "^samples: ", class = "ipsm_warning")
  expect_equal(ipsm_report(maps)$samples$used, 154)
  expect_identical(tryCatch(zinc_maps(folder, samples), warning = function(w) "left"), "left")
})

test_that("an interrupt stops the library, which then works again", {
  expected <- cells(zinc_maps(folder))
  job <- new_job("run")
  on.exit(end_job(job))
  .Call(c_job_add, job$handle, endless)
  .Call(c_job_add, job$handle, paste0("map=", files[1]))
  interrupt <- function(text) if (text == "1") tools::pskill(Sys.getpid(), tools::SIGINT)
  outcome <- tryCatch(.Call(c_job_run, job$handle, listener(job, TRUE, interrupt)),
                      interrupt = function(condition) "interrupted")
  expect_identical(outcome, "interrupted")
  expect_identical(cells(zinc_maps(folder)), expected)
})

test_that("progress shows unless the call is quiet", {
  expect_message(listener(NULL, quiet = FALSE)("progress", "mapping", 0.25), "mapping: 25%")
  expect_silent(listener(NULL, quiet = TRUE)("progress", "mapping", 0.25))
})

test_that("forked processes work after threads have run", {
  model <- ipsm_fit(zinc ~ dist + soil, sites, threads = 2)
  work <- function(i) {
    list(cells(zinc_maps(in_memory(), samples, threads = 2)), predict(model, sites),
         predict(ipsm_fit(lead ~ dist, sites, threads = 2)))
  }
  expected <- work(0)
  expect_identical(parallel::mclapply(1:2, work, mc.cores = 2), list(expected, expected))
})

test_that("no input is left behind", {
  expect_error(ipsm_predict(folder, terra::vect(samples, c("x", "y")), "gold"), "gold")
  expect_length(list.files(tempdir(), "^ipsm-inputs"), 0)
})
