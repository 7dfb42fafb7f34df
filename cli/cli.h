// The `ipsm` program. It is a client of ipsm.h: commands, options and results come as JSON.
#pragma once

#include "base/memory.h"
#include "ipsm/ipsm.h"

#include <jansson.h>
#include <stdio.h>

// What sets one program apart from another.
typedef struct {
    const char *call; // how users start it, up to the command
    // As from ipsm_commands. cli_main takes it over.
    json_t *commands;
    ipsm_job *(*new_job)(const char *command, const json_t *given);
    ipsm_status (*run)(ipsm_job *job, const json_t *given);
} cli_program;

// program.c: the `ipsm` program, which also has `bench`.
cli_program cli_ipsm(void);

// dispatch.c: all of `main`. Returns the exit status.
int cli_main(const cli_program *program, int argc, char **argv);
// The library's commands, or those of them in `only`, with the options that the program adds.
json_t *cli_commands(const char *const *only);
void cli_add_command(json_t *commands, json_t *command);

// parse.c: `argv` starts with the command's name. `given` gets each option's last value, or true,
// and `steps` a pair of option and value for each thing to tell the job, with null for the option
// of an argument.
tile_status cli_parse(const json_t *command, int argc, char **argv, json_t *given, json_t *steps,
                      tile_error *error);

// help.c
void cli_help(FILE *out, const cli_program *program);
void cli_command_help(FILE *out, const cli_program *program, const json_t *command);

// terminal.c: sends the job's notes and progress to stderr.
void cli_observe(ipsm_job *job, bool quiet, bool as_json);
// Writes one line of --json-messages: an object whose only member is this JSON.
void cli_put_message(const char *kind, const char *json);
// Ends a progress bar that was left unfinished.
void cli_clear_progress(void);
// Writes text from users' files, with control characters made harmless.
void cli_put_text(FILE *out, const char *text);
// Widths are in characters, not bytes.
int cli_text_width(const char *text);
void cli_put_padded(const char *text, int width);

// A member that is a number, or NaN; one that is text, or "".
double cli_number(const json_t *object, const char *key);
const char *cli_text(const json_t *object, const char *key);

// commands/NAME.c prints the result of a command, which was given these options.
typedef void cli_printer(const json_t *result, const json_t *given);
cli_printer cli_show_predict, cli_show_check, cli_show_validate, cli_show_tune, cli_show_stats,
    cli_show_suggest, cli_show_trace, cli_show_patches, cli_show_devices;

// commands/design.c: the estimates of a probability sample, if the report has any.
void cli_show_design(const json_t *report);

// commands/change.c: the same for changes.
void cli_show_changes(const json_t *report);
