// The ipsm-mpi program: `predict`, `batch`, `run` and `calc` on all ranks together. Only the first
// rank speaks, but for another's own failure.
#include "base/openblas.h"
#include "cli/cli.h"
#include "cli/mpi/team.h"
#include "ipsm/commands/job.h"

#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

enum {
    GRACE_SECONDS = 2
};

static const tile_team *team;
static bool started; // the first rank has found the arguments good, and the others have joined it
static bool is_script;

typedef struct {
    int argc;
    char **argv;
    int status;
} invocation;

static void note_binding(ipsm_job *job)
{
    cpu_set_t cores;
    if (!job->settings.resources.threads && sched_getaffinity(0, sizeof cores, &cores) == 0 &&
        CPU_COUNT(&cores) * team->size < sysconf(_SC_NPROCESSORS_ONLN) && CPU_COUNT(&cores) <= 2)
        tile_note(&job->observer, "rank_bound_to_core",
                  "this rank is bound to one core; give mpirun --bind-to none to use them all");
}

static ipsm_status run_together(ipsm_job *job)
{
    if (!is_script)
        return ipsm_job_run(job);
    mpi_team_watch(&job->observer);
    return (ipsm_status)mpi_team_conclude((tile_status)ipsm_job_run(job), &job->error);
}

static ipsm_status join(ipsm_job *job, const json_t *given)
{
    // The first rank explains alone. The plan of a script says how the team would share it.
    bool explain = json_object_get(given, "explain");
    job->team = explain && !is_script ? NULL : team;
    if (explain)
        return ipsm_job_run(job);
    if (team->rank == 0) {
        started = true;
        tile_team_unite(team, &started, sizeof started);
        note_binding(job);
        return run_together(job);
    }
    ipsm_job_observe(job, NULL, NULL, NULL);
    ipsm_job_observe_notes(job, NULL, NULL);
    ipsm_status status = run_together(job);
    // Bad input fails every rank alike. The first then says so, once, and ends the others.
    if (status != IPSM_OK) {
        signal(SIGTERM, SIG_DFL);
        sleep(GRACE_SECONDS);
    }
    return status;
}

static ipsm_job *new_job(const char *command, const json_t *given)
{
    (void)given;
    is_script = strcmp(command, "run") == 0 || strcmp(command, "calc") == 0;
    return ipsm_job_for(command);
}

static int run_program(const invocation *call)
{
    json_t *commands =
        cli_commands((const char *const[]){"predict", "change", "batch", "run", "calc", NULL});
    return cli_main(&(cli_program){"mpirun -n RANKS ipsm-mpi", commands, new_job, join}, call->argc,
                    call->argv);
}

static void *work(void *context)
{
    invocation *call = context;
    if (team->rank == 0)
        call->status = run_program(call);
    if (!started)
        tile_team_unite(team, &started, sizeof started);
    if (team->rank != 0 && started)
        call->status = run_program(call);
    // The first rank may have long to go, and MPI_Finalize would spin meanwhile.
    if (call->status == 0)
        tile_team_wait(started ? team : NULL);
    mpi_team_leave();
    return NULL;
}

int main(int argc, char **argv)
{
    tile_openblas_restart();
    int threading;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
    team = mpi_team_start();

    invocation call = {argc, argv, 0};
    pthread_t thread;
    if (threading < MPI_THREAD_FUNNELED || pthread_create(&thread, NULL, work, &call) != 0) {
        fputs("ipsm: this MPI cannot run beside threads\n", stderr);
        return MPI_Abort(MPI_COMM_WORLD, 1);
    }
    mpi_team_serve();
    pthread_join(thread, NULL);
    // The others would wait for this rank for ever.
    if (call.status != 0 && started && team->size > 1)
        MPI_Abort(MPI_COMM_WORLD, call.status);
    MPI_Finalize();
    return call.status;
}
