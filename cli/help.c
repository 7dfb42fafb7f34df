// Prints help from the tables of commands and options.
#include "cli/cli.h"

enum {
    HELP_COLUMN = 30
};

void cli_help(FILE *out)
{
    fputs(
        "ipsm makes soil maps from covariate rasters and samples, by environmental similarity.\n\n"
        "Usage: ipsm COMMAND [ARGUMENT...]\n\n",
        out);
    for (int order = 0; order < CLI_ORDERS; order++)
        for (const cli_command *const *command = cli_commands; *command; command++)
            if ((*command)->order == order)
                fprintf(out, "  %-11s %s\n", (*command)->name, (*command)->summary);
    fputs("\n`ipsm COMMAND --help` shows a command's options and an example.\n"
          "`ipsm --version` shows the version.\n",
          out);
}

static void show_option(FILE *out, const ipsm_option *option)
{
    int width = fprintf(out, "  --%s %s", option->name, option->value ? option->value : "");
    if (width >= HELP_COLUMN - 1) {
        fputc('\n', out);
        width = 0;
    }
    fprintf(out, "%*s%s", HELP_COLUMN - width, "", option->help);
    for (int i = 0; option->choices && option->choices[1] && option->choices[i]; i++) {
        if (i == 0)
            fprintf(out, ":\n%*s%s (default)", HELP_COLUMN, "", option->choices[i]);
        else
            fprintf(out, ", %s", option->choices[i]);
    }
    fputc('\n', out);
}

void cli_command_help(FILE *out, const cli_command *command)
{
    fprintf(out, "Usage: ipsm %s %s\n\n%s\n", command->name, command->arguments,
            command->description);
    const ipsm_option_group *groups[CLI_MAX_GROUPS];
    for (size_t g = 0, count = cli_groups(command, groups); g < count; g++) {
        fprintf(out, "\n%s:\n", groups[g]->title);
        for (const ipsm_option *option = groups[g]->options; option->name; option++)
            show_option(out, option);
    }
    fprintf(out, "\nExample:\n  %s\n", command->example);
}
