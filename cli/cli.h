// Commands, and what they share. cli/commands/NAME.c defines `const cli_command cli_NAME`.
#pragma once

#include "ipsm/job/job.h"

typedef struct {
    const char *name;
    int order; // in the list of commands, below CLI_ORDERS
    const char *summary;
    const char *arguments;
    const char *description;
    const char *example;
    const ipsm_option_group *const *options; // ends with NULL; may be NULL
    bool explains;                           // it takes --explain
    bool takes_expression;                   // its first argument may start with a minus
    // The job holds the arguments and options. Results go to stdout, and errors into the job.
    tile_status (*run)(ipsm_job *job);
} cli_command;

// Ends with NULL.
extern const cli_command *const cli_commands[];

// --quiet and --help; and --explain[=FORM], where a command takes it.
extern const ipsm_option_group cli_general_options, cli_explain_options;

enum {
    CLI_MAX_GROUPS = 16,
    CLI_ORDERS = 100
};

// All of a command's groups, the general ones too. Returns how many.
size_t cli_groups(const cli_command *command, const ipsm_option_group *groups[CLI_MAX_GROUPS]);

// `argv` starts with the command's name.
tile_status cli_parse(const cli_command *command, int argc, char **argv, ipsm_job *job);

void cli_help(FILE *out);
void cli_command_help(FILE *out, const cli_command *command);

// All of `main`. Returns the exit status.
int cli_main(int argc, char **argv);

// Sends the job's notes and progress to stderr.
void cli_observe(ipsm_job *job);
// Ends a progress bar that was left unfinished.
void cli_clear_progress(void);
// Writes text from users' files, with control characters made harmless.
void cli_put_text(FILE *out, const char *text);

// The closing summary of a prediction, from its report.
void cli_show_prediction(const json_t *report);
