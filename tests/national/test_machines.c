// Ranks and shards must give the values of one process. All of them run on this machine.
#include "tests/support/equations.h"
#include "tests/support/process.h"

#include <stdlib.h>

#define DEPTHS "in --categorical layer0 --samples horizons.csv --profile id --depths 0,15,40 "

static const char *arguments;

static void write_horizons(const test_problem *problem)
{
    const char *text = "id,x,y,top,bottom,clay,sand\n";
    for (int j = 0; j < 60; j++)
        for (int top = 0, site = problem->sites[j]; top < (j % 4 ? 40 : 20); top += 20)
            text = test_format("%sp%d,%.0f,%.0f,%d,%d,%g,%d\n", text, j,
                               test_x(site % problem->width), test_y(site / problem->width), top,
                               top + 20, problem->values[0][j] / 4 + top, 30 + j % 17);
    test_write_text("horizons.csv", text);
}

// Codes and values that a float cannot hold, which each process must come to see alike.
static void write_large_values(const test_problem *problem, int layer, GDALDataType type)
{
    int count = problem->width * problem->height;
    double *cells = test_memory((size_t)count, sizeof *cells);
    for (int i = 0; i < count; i++)
        cells[i] = problem->layers[layer][i] + 123456780;
    test_write_raster(test_format("in/layer%d.tif", layer),
                      (test_raster){problem->width, problem->height, .type = type, .cells = cells,
                                    .nodata = -9999});
}

static int make_references(void **state)
{
    test_problem problem = test_make_problem(4, 70, 900, 3, 1, 150, 2, false);
    for (int i = 70 * 700; i < 70 * 700 + 9; i++)
        ((double *)problem.layers[0])[i] = 99; // a class without a sample
    arguments = test_format("%s --threads 1 --backend openmp", test_write_problem(&problem, "in"));
    write_large_values(&problem, 0, GDT_Int32);
    write_large_values(&problem, 2, GDT_Float64);
    test_succeeds("ipsm predict %s --out one", arguments);
    test_check_maps(&problem, 1, "one", "t1");

    write_horizons(&problem);
    test_succeeds("ipsm tune --method tuned " DEPTHS "--target sand --out model.json");
    test_succeeds("ipsm predict " DEPTHS "--target clay --method tuned --interval 0.9 --out clay");
    test_succeeds("ipsm predict " DEPTHS
                  "--target sand --model model.json --diagnostics --format cog --out sand");
    test_write_text("job.ini", "covariates = in\ncategorical = layer0\nsamples = horizons.csv\n"
                               "profile = id\ndepths = 0,15,40\nout = batch\n"
                               "[clay]\ntarget = clay\ntune = yes\ninterval = 0.9\n"
                               "[sand]\ntarget = sand\nmodel = model.json\ndiagnostics = yes\n"
                               "format = cog\n");
    return 0;
}

static json_t *check_maps(void)
{
    assert_int_equal(test_same_maps("one", "maps", false), 4);
    json_t *report = test_read_json("maps/report.json"), *one = test_read_json("one/report.json");
    static const char *const parts[] = {"statistics", "samples", "uncovered_classes"};
    for (int i = 0; i < 3; i++)
        assert_true(json_equal(test_member(report, parts[i]), test_member(one, parts[i])));
    assert_contains(test_read_text("maps/report.json"), "\"class\": 123456879");
    assert_string_equal(test_succeeds("ls -A maps").out, test_succeeds("ls -A one").out);
    return report;
}

static void check_batch(void)
{
    assert_int_equal(test_same_maps("clay", "batch/clay", false), 10);
    assert_int_equal(test_same_maps("sand", "batch/sand", false), 10);
    test_succeeds("rm -r batch");
}

static void one_two_and_four_ranks(void **state)
{
    test_need_mpi();
    for (int ranks = 1; ranks <= 4; ranks *= 2) {
        test_succeeds(MPIRUN "-n %d ipsm-mpi predict %s --out maps --overwrite", ranks, arguments);
        assert_near(test_number(check_maps(), "ranks"), ranks, 0);
    }
    assert_contains(
        test_succeeds(MPIRUN "-n 2 ipsm-mpi predict %s --out maps --resume", arguments).out,
        "Skipped");
}

static void a_killed_rank(void **state)
{
    test_need_mpi();
    const char *slow = test_format("%s --kernel paper --co BLOCKYSIZE=16", arguments);
    test_succeeds("ipsm predict %s --out slow", slow);
    for (int victim = 0; victim < 2; victim++) {
        test_succeeds("rm -rf maps");
        pid_t job = test_start(test_format(MPIRUN "-n 2 sh -c 'echo $$ >pid$OMPI_COMM_WORLD_RANK; "
                                                  "exec ipsm-mpi predict %s --out maps'",
                                           slow));
        assert_true(test_await(job, "maps/.ipsm-resume/1.journal", 4000));
        kill((pid_t)strtol(test_read_text(test_format("pid%d", victim)), NULL, 10), SIGKILL);
        assert_int_not_equal(test_end(job), 0);
        assert_string_equal(test_succeeds("ls maps").out, "");
        test_succeeds("%s predict %s --out maps --resume", victim ? MPIRUN "-n 3 ipsm-mpi" : "ipsm",
                      slow);
        assert_int_equal(test_same_maps("slow", "maps", false), 4);
        assert_true(test_number(test_read_json("maps/report.json"), "bands.resumed") > 0);
    }
}

static void failures_end_all_ranks(void **state)
{
    test_need_mpi();
    test_refuses(2, "Usage: mpirun -n RANKS ipsm-mpi COMMAND", MPIRUN "-n 2 ipsm-mpi");
    test_refuses(2, "--bogus", MPIRUN "-n 2 ipsm-mpi predict --bogus");
    test_refuses(1, "exists", MPIRUN "-n 2 ipsm-mpi predict %s --out one", arguments);
    test_refuses(1, "rank 1 finds another model",
                 MPIRUN "-n 1 ipsm-mpi predict %s --out unlike : -n 1 ipsm-mpi predict %s --out "
                        "unlike --min-similarity 0.9",
                 arguments, arguments);
}

static void merged_shards(void **state)
{
    test_succeeds("rm -rf maps; ipsm predict %s --out maps --shard 1/3 & "
                  "ipsm predict %s --out maps --shard 0/3 && wait $!",
                  arguments, arguments);
    test_refuses(1, "not finished: shard 2/3", "ipsm merge maps");
    assert_string_equal(test_succeeds("ls maps").out, "");
    test_refuses(1, "has changed", "ipsm predict %s --out maps --shard 2/3 --type int16",
                 arguments);
    test_refuses(2, "I/N", "ipsm predict %s --out maps --shard 4/3", arguments);
    test_succeeds("ipsm predict %s --out maps --shard 2/3", arguments);
    test_succeeds("cd maps && ipsm merge .");
    check_maps();
    assert_contains(test_succeeds("gdalinfo maps/t0.tif").out, "IPSM_COMMAND=ipsm predict in ");
}

static void resuming_stands_in_for_a_lost_shard(void **state)
{
    test_succeeds("rm -rf maps; ipsm predict %s --out maps --shard 2/2", arguments);
    test_succeeds("ipsm predict %s --out maps --resume", arguments);
    assert_true(test_number(check_maps(), "bands.resumed") > 0);
}

static void tuned_depths_in_shards(void **state)
{
    test_succeeds("ipsm batch job.ini --shard 1/2 && ipsm batch job.ini --shard 2/2 && "
                  "ipsm merge job.ini");
    check_batch();
    test_succeeds("ipsm batch job.ini --shard 1/2");
    test_refuses(1, "--model has changed",
                 "cp model.json old && echo >>model.json && ipsm batch job.ini --resume");
    test_succeeds("mv old model.json && ipsm batch job.ini --resume");
    check_batch();
}

static void tuned_depths_on_ranks(void **state)
{
    test_need_mpi();
    test_succeeds(MPIRUN "-n 3 ipsm-mpi batch job.ini --threads 2");
    check_batch();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_two_and_four_ranks),
        cmocka_unit_test(a_killed_rank),
        cmocka_unit_test(failures_end_all_ranks),
        cmocka_unit_test(merged_shards),
        cmocka_unit_test(resuming_stands_in_for_a_lost_shard),
        cmocka_unit_test(tuned_depths_in_shards),
        cmocka_unit_test(tuned_depths_on_ranks),
    };
    return cmocka_run_group_tests(tests, make_references, NULL);
}
