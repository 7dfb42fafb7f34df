// Prints help from the descriptions of commands and options.
#include "cli/cli.h"

#include <string.h>

enum {
    HELP_COLUMN = 30
};

void cli_help(FILE *out, const cli_program *program)
{
    fprintf(
        out,
        "ipsm makes soil maps from covariate rasters and samples, by environmental similarity.\n\n"
        "Usage: %s COMMAND [ARGUMENT...]\n\n",
        program->call);
    size_t i;
    json_t *command;
    json_array_foreach (program->commands, i, command)
        fprintf(out, "  %-11s %s\n", cli_text(command, "name"), cli_text(command, "summary"));
    fputs("\n`ipsm COMMAND --help` shows a command's options and an example.\n"
          "`ipsm --version` shows the version.\n",
          out);
}

static void show_option(FILE *out, const json_t *option)
{
    int width = fprintf(out, "  --%s %s", cli_text(option, "name"), cli_text(option, "value"));
    if (width >= HELP_COLUMN - 1) {
        fputc('\n', out);
        width = 0;
    }
    fprintf(out, "%*s%s", HELP_COLUMN - width, "", cli_text(option, "help"));
    size_t i;
    json_t *choice;
    json_array_foreach (json_object_get(option, "choices"), i, choice) {
        if (i == 0)
            fprintf(out, ":\n%*s%s%s", HELP_COLUMN, "", json_string_value(choice),
                    strcmp(cli_text(option, "kind"), "choice") == 0 ? " (default)" : "");
        else
            fprintf(out, ", %s", json_string_value(choice));
    }
    fputc('\n', out);
}

void cli_command_help(FILE *out, const cli_program *program, const json_t *command)
{
    fprintf(out, "Usage: %s %s %s\n\n%s\n", program->call, cli_text(command, "name"),
            cli_text(command, "arguments"), cli_text(command, "description"));
    const char *group = "";
    size_t i;
    json_t *option;
    json_array_foreach (json_object_get(command, "options"), i, option) {
        if (strcmp(group, cli_text(option, "group")) != 0)
            fprintf(out, "\n%s:\n", group = cli_text(option, "group"));
        show_option(out, option);
    }
    fprintf(out, "\nExample:\n  %s\n", cli_text(command, "example"));
}
