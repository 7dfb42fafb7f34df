// ipsm bench --compare, on results of format 1 with round figures.
#include "tests/support/support.h"

static const char *row(const char *backend, int threads, int samples, double start, double compute)
{
    double total = start + 1 + compute;
    return test_format(
        "{\"experiment\": \"backends\", \"variant\": \"\", \"cell_size\": 250, \"cells\": 1000000,"
        " \"samples\": %d, \"covariates\": 12, \"backend\": \"%s\", \"threads\": %d, \"seconds\": {"
        "\"total\": {\"median\": %f, \"min\": %f, \"max\": %f}, \"read\": {\"median\": 0.5},"
        "\"statistics\": {\"median\": 0.25}, \"write\": {\"median\": 0.25},"
        "\"transfer\": {\"median\": 0}, \"compute\": {\"median\": %f}}}",
        samples, backend, threads, total, total - 0.25, total + 0.5, compute);
}

static void write_result(const char *path, const char *name, int cores, const char *rows)
{
    test_write_text(path, test_format("{\"format\": 1, \"kind\": \"benchmark\", \"name\": \"%s\","
                                      " \"machine\": {\"cpu\": \"Chip\", \"cores\": %d,"
                                      " \"memory\": 8589934592}, \"rows\": [%s]}",
                                      name, cores, rows));
}

static int write_results(void **state)
{
    write_result("laptop.json", "laptop", 2,
                 test_format("%s, %s", row("openmp", 2, 100, 0, 1), row("openmp", 2, 300, 0, 2)));
    write_result(
        "tower.json", "<b>tower</b>", 16,
        test_format("%s, %s", row("openmp", 16, 100, 0, 0.5), row("opencl-gpu", 16, 100, 3, 0.01)));
    return 0;
}

static void jobs_on_all_cores_stand_side_by_side(void **state)
{
    const char *table =
        test_succeeds("ipsm bench --compare laptop.json tower.json | tr -s ' '").out;
    assert_contains(table, "250 m, 100 samples, 12 layers, openmp 2.000 1.500\n");
    assert_contains(table, "250 m, 300 samples, 12 layers, openmp 3.000 -\n");
    assert_contains(table, "250 m, 100 samples, 12 layers, opencl-gpu - 4.010\n");
}

static void estimates_follow_the_size_and_take_the_best_back_end(void **state)
{
    const char *compare = "ipsm bench --compare laptop.json tower.json";
    // The laptop takes 1.5 s and 0.005 s a sample for a million cells; the GPU 3 s to start.
    const char *out = test_succeeds("%s --job-cells 2e7 --job-samples 500", compare).out;
    assert_contains(out, "laptop: 80 s on openmp");
    assert_contains(out, "tower</b>: 24 s on opencl-gpu");
    out = test_succeeds("%s --job-cells 4e6 --job-samples 100 --job-covariates 6", compare).out;
    assert_contains(out, "laptop: 4 s on openmp");
    assert_contains(out, "tower</b>: 3 s on openmp");
}

static void the_page_has_charts_and_keeps_names_as_text(void **state)
{
    test_succeeds("ipsm bench --compare laptop.json tower.json --out page.html");
    const char *page = test_read_text("page.html");
    assert_contains(page, "<svg");
    assert_contains(page, "&lt;b&gt;tower");
    assert_null(strstr(page, "<b>tower"));
}

static void other_files_are_refused(void **state)
{
    write_result("empty.json", "empty", 1, "");
    write_result("broken.json", "broken", 1, "{\"backend\": 5}");
    test_write_text("newer.json", "{\"format\": 2, \"kind\": \"benchmark\"}");
    test_refuses(1, "empty.json holds 0 rows", "ipsm bench --compare laptop.json empty.json");
    test_refuses(1, "broken.json: row 1 lacks", "ipsm bench --compare broken.json");
    test_refuses(1, "newer ipsm", "ipsm bench --compare newer.json");
    test_refuses(2, "--compare takes", "ipsm bench --compare");
    test_refuses(2, ".html", "ipsm bench --compare laptop.json --out page.json");
    test_refuses(2, "would replace",
                 "ipsm bench --compare laptop.json --out laptop.json --overwrite");
    test_refuses(2, "--cell does not go with", "ipsm bench --compare laptop.json --cell 90");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(jobs_on_all_cores_stand_side_by_side),
        cmocka_unit_test(estimates_follow_the_size_and_take_the_best_back_end),
        cmocka_unit_test(the_page_has_charts_and_keeps_names_as_text),
        cmocka_unit_test(other_files_are_refused),
    };
    return cmocka_run_group_tests(tests, write_results, NULL);
}
