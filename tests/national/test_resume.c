// Runs that are killed, interrupted, starved of disk or crowded out, and then carried on.
#include "tests/support/equations.h"
#include "tests/support/process.h"

#include <unistd.h>

#define WORK "maps/.ipsm-resume/"
#define BLOCKS WORK "0.0.blocks"

static const char *predict;
static int64_t map_size;

static int make_unbroken(void **state)
{
    test_problem problem = test_make_problem(6, 150, 960, 3, 1, 150, 2, false);
    predict = test_format("ipsm predict %s --backend openmp --threads 2 --tile 150x16 "
                          "--co BLOCKYSIZE=16",
                          test_write_problem(&problem, "in"));
    test_succeeds("%s --out unbroken", predict);
    test_check_maps(&problem, 1, "unbroken", "t1");
    map_size = test_size("unbroken/t0.tif");
    return 0;
}

static pid_t start(const char *options)
{
    return test_start(test_format("%s --out maps %s", predict, options));
}

// A limit on the size of files stands for a full disk, and stops a run at a known point.
static void fill_disk(void)
{
    test_succeeds("rm -rf maps");
    test_refuses(1, "--resume", "ulimit -f %d; %s --out maps", (int)(map_size / 2 / 512), predict);
    assert_string_equal(test_succeeds("ls maps").out, "");
}

// Returns the number of bands that did not have to be computed again.
static double finish(const char *options)
{
    test_succeeds("%s --out maps %s", predict, options);
    assert_int_equal(test_same_maps("unbroken", "maps", false), 4);
    assert_string_equal(test_succeeds("LC_ALL=C ls -A maps").out,
                        "report.html\nreport.json\nt0.qml\nt0.tif\nt0_uncertainty.qml\n"
                        "t0_uncertainty.tif\nt1.qml\nt1.tif\nt1_uncertainty.qml\n"
                        "t1_uncertainty.tif\n");
    json_t *report = test_read_json("maps/report.json");
    json_t *unbroken = test_read_json("unbroken/report.json");
    assert_true(json_equal(test_member(report, "statistics"), test_member(unbroken, "statistics")));
    return test_number(report, "bands.resumed");
}

// Moments go by the work done, so that they cover the same stages on any machine.
static void kill_at_random(uint64_t *seed, int stage, const char *options)
{
    static const char *const marks[] = {"maps", BLOCKS, BLOCKS, WORK "report.html", BLOCKS};
    int64_t size = stage % 5 == 0 || stage % 5 == 3 ? 0 : test_below(seed, (int)map_size);
    int delay = test_below(seed, 1000);
    pid_t run = start(options);
    test_await(run, marks[stage % 5], size);
    usleep((useconds_t)delay);
    kill(run, SIGKILL);
    test_end(run);
    int whole = test_same_maps("unbroken", "maps", true);
    assert_true(whole == 4 || !test_exists("maps/report.json"));
}

static void killed_at_twenty_moments(void **state)
{
    uint64_t seed = 20;
    int midway = 0;
    for (int i = 0; i < 20; i++) {
        test_succeeds("rm -rf maps");
        kill_at_random(&seed, i, "");
        if (i % 5 == 4)
            kill_at_random(&seed, i, "--resume");
        double kept = finish(i % 2 ? "--resume" : "--resume --threads 1 --tile 64x40 --memory 64M");
        midway += kept > 0 && kept < 60;
    }
    print_message("%d of 20 runs were killed among their bands\n", midway);
    assert_true(midway > 0);
}

static void interrupted(void **state)
{
    test_succeeds("rm -rf maps");
    pid_t run = start("--kernel paper");
    assert_true(test_await(run, WORK "0.journal", 1));
    kill(run, SIGINT);
    assert_int_equal(test_end(run), 128 + SIGINT);
    assert_contains(test_read_text("started.log"), "--resume");
    assert_string_equal(test_succeeds("ls maps").out, "");
    test_succeeds("%s --kernel paper --out maps --resume", predict);
    test_same_rasters("unbroken/t0.tif", "maps/t0.tif", 0.03);
    assert_true(test_number(test_read_json("maps/report.json"), "bands.resumed") > 0);
}

static void full_disk(void **state)
{
    fill_disk();
    assert_in_range(finish("--resume"), 10, 40);
}

static void only_overwrite_gives_up_the_same_job(void **state)
{
    fill_disk();
    assert_true(finish("") > 0);
    fill_disk();
    assert_true(finish("--overwrite") == 0);
}

static void damaged_work_is_done_again(void **state)
{
    fill_disk();
    test_succeeds("dd if=/dev/zero of=" BLOCKS " bs=1 seek=30000 count=50 conv=notrunc && "
                  "dd if=/dev/zero of=" WORK "0.journal bs=1 seek=20 count=50 conv=notrunc && "
                  "truncate -s -7 " WORK "0.journal && truncate -s -9000 " WORK "0.2.blocks");
    assert_true(finish("--resume") > 0);
}

static void extra_files_are_published(void **state)
{
    fill_disk();
    test_succeeds("mkdir -p " WORK "extra && echo kept > " WORK "extra/notes.txt");
    test_succeeds("%s --out maps --resume", predict);
    assert_string_equal(test_read_text("maps/notes.txt"), "kept\n");
}

static void changes_are_refused(void **state)
{
    fill_disk();
    test_refuses(1, "--max-uncertainty has changed", "%s --out maps --resume --max-uncertainty 0.5",
                 predict);
    test_refuses(1, "--type has changed", "%s --out maps --resume --overwrite --type int16",
                 predict);
    test_refuses(1, "--samples has changed",
                 "cp -p in.csv old && sed -i '2s/,1,/,2,/' in.csv && touch -r old in.csv && "
                 "%s --out maps --resume",
                 predict);
    test_refuses(1, "layer2 has changed",
                 "mv old in.csv && mv in/layer2.tif old && cp in/layer1.tif in/layer2.tif && "
                 "%s --out maps --resume",
                 predict);
    test_succeeds("mv old in/layer2.tif");
    assert_true(finish("--resume") > 0);
}

static void finished_maps_are_skipped(void **state)
{
    test_succeeds("rm -rf maps; cp -r unbroken maps");
    assert_contains(test_succeeds("%s --out maps --resume", predict).out, "Skipped maps");
    test_succeeds("cmp maps/report.json unbroken/report.json");
    test_refuses(1, "has changed", "%s --out maps --resume --max-uncertainty 0.5", predict);
    test_refuses(1, "exists", "rm maps/t1.tif; %s --out maps --resume", predict);
    finish("--resume --overwrite");
}

static void two_runs_into_one_folder(void **state)
{
    test_succeeds("rm -rf maps");
    pid_t first = start("--kernel paper");
    assert_true(test_await(first, WORK "0.journal", 0));
    kill(first, SIGSTOP);
    static const char *const options[] = {"--overwrite", "--resume", "--shard 1/2 --overwrite"};
    test_result others[3];
    for (int i = 0; i < 3; i++)
        others[i] = test_shell("%s --out maps %s", predict, options[i]);
    kill(first, SIGCONT);
    assert_int_equal(test_end(first), 0);
    for (int i = 0; i < 3; i++) {
        assert_int_equal(others[i].status, 1);
        assert_contains(others[i].err, "another run is writing into maps");
    }
    test_same_rasters("unbroken/t0.tif", "maps/t0.tif", 0.03);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(killed_at_twenty_moments),
        cmocka_unit_test(interrupted),
        cmocka_unit_test(full_disk),
        cmocka_unit_test(only_overwrite_gives_up_the_same_job),
        cmocka_unit_test(damaged_work_is_done_again),
        cmocka_unit_test(extra_files_are_published),
        cmocka_unit_test(changes_are_refused),
        cmocka_unit_test(finished_maps_are_skipped),
        cmocka_unit_test(two_runs_into_one_folder),
    };
    return cmocka_run_group_tests(tests, make_unbroken, NULL);
}
