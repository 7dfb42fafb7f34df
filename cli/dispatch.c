// Finds the command, runs it, and turns the outcome into an exit status.
#include "cli/cli.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static ipsm_job *_Atomic running;
static volatile sig_atomic_t caught;

static void interrupt(int number)
{
    caught = number;
    if (running)
        ipsm_job_cancel(running);
}

static void prepare_process(void)
{
    // A second signal ends the process at once. One that the caller ignores, as nohup does, stays
    // so.
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action = {.sa_handler = interrupt,
                               .sa_flags = (int)(SA_RESETHAND | SA_RESTART)},
                     before;
    for (size_t i = 0; i < TILE_COUNT(signals); i++)
        if (sigaction(signals[i], NULL, &before) == 0 &&
            (before.sa_handler != SIG_IGN || signals[i] == SIGINT))
            sigaction(signals[i], &action, NULL);
    // A file-size limit or a closed pipe then fails a write, which is cleaned up after.
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = TILE_MAX(files.rlim_cur, TILE_MIN(files.rlim_max, 16384));
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

// As it could be typed again. The caller frees it.
static char *command_line(int argc, char **argv)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%";
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    fputs("ipsm", out);
    for (int i = 1; i < argc; i++) {
        bool quoted = !argv[i][0] || argv[i][strspn(argv[i], plain)];
        fputs(quoted ? " '" : " ", out);
        for (const char *c = argv[i]; *c; c++)
            fprintf(out, *c == '\'' ? "'\\%c'" : "%c", *c);
        fputs(quoted ? "'" : "", out);
    }
    fclose(out);
    return text;
}

static tile_status run_command(const cli_command *command, int argc, char **argv, ipsm_job *job)
{
    TILE_TRY(cli_parse(command, argc - 1, argv + 1, job));
    if (ipsm_job_flag(job, "help")) {
        cli_command_help(stdout, command);
        return TILE_OK;
    }
    if (ipsm_job_find(job, "explain"))
        job->explain = stdout;
    cli_observe(job);
    char *line = command_line(argc, argv);
    job->command = line;
    running = job;
    prepare_process();
    tile_status status = command->run(job);
    running = NULL;
    cli_clear_progress();
    free(line);
    return status;
}

static int conclude(const cli_command *command, ipsm_job *job, tile_status status)
{
    if (status == TILE_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = tile_fail(&job->error, "cannot write to the standard output");
    if (status != TILE_OK) {
        fputs("ipsm: ", stderr);
        cli_put_text(stderr, ipsm_job_error(job));
        fputc('\n', stderr);
    }
    if (status == TILE_MISUSED)
        fprintf(stderr, "See `ipsm %s --help`.\n", command->name);
    ipsm_job_free(job);
    // Dying of the signal tells a shell loop to stop too.
    if (status == TILE_CANCELLED && caught) {
        signal(caught, SIG_DFL);
        raise(caught);
    }
    return status == TILE_OK ? 0 : status == TILE_MISUSED ? 2 : 1;
}

int cli_main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";
    if (strcmp(name, "--version") == 0) {
        printf("ipsm %s\n", ipsm_version());
        return 0;
    }
    bool help = strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0;
    if (help && argc > 2)
        name = argv[2];
    for (const cli_command *const *command = cli_commands; *command; command++) {
        if (strcmp((*command)->name, name) != 0)
            continue;
        if (help) {
            cli_command_help(stdout, *command);
            return 0;
        }
        ipsm_job *job = ipsm_job_new();
        return job ? conclude(*command, job, run_command(*command, argc, argv, job)) : 1;
    }
    if (!help && argc > 1)
        fprintf(stderr, "ipsm: unknown command '%s'\n\n", name);
    cli_help(help ? stdout : stderr);
    return help ? 0 : 2;
}
