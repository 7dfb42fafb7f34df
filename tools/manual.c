// Writes the man page or the shell completion from the program's own tables, for `make install`.
// usage: manual man|bash
#include "cli/cli.h"

#include <string.h>

static void put_roff(const char *text)
{
    for (const char *c = text; *c; c++) {
        if ((c == text || c[-1] == '\n') && (*c == '.' || *c == '\''))
            fputs("\\&", stdout);
        const char *escape = *c == '-'    ? "\\-"
                             : *c == '\\' ? "\\e"
                             : *c == '\'' ? "\\(aq"
                             : *c == '`'  ? "\\(ga"
                                          : NULL;
        if (escape)
            fputs(escape, stdout);
        else
            putchar(*c);
    }
}

static void man_option(const ipsm_option *option)
{
    fputs(".TP\n\\fB\\-\\-", stdout);
    put_roff(option->name);
    fputs("\\fR \\fI", stdout);
    put_roff(option->value ? option->value : "");
    fputs("\\fR\n", stdout);
    put_roff(option->help);
    for (int i = 0; option->choices && option->choices[1] && option->choices[i]; i++) {
        fputs(i ? ", " : ": ", stdout);
        put_roff(option->choices[i]);
    }
    putchar('\n');
}

// A group that several commands share is listed under the first of them.
static const cli_command *first_with(const ipsm_option_group *group)
{
    const cli_command *first = NULL;
    for (const cli_command *const *command = cli_commands; *command; command++) {
        const ipsm_option_group *groups[CLI_MAX_GROUPS];
        for (size_t g = cli_groups(*command, groups); g-- > 0;)
            if (groups[g] == group && (!first || (*command)->order < first->order))
                first = *command;
    }
    return first;
}

static void man_command(const cli_command *command)
{
    printf(".SH \"IPSM %s\"\n.B ipsm %s\n", command->name, command->name);
    put_roff(command->arguments);
    fputs("\n.PP\n", stdout);
    put_roff(command->description);
    fputs("\n.PP\n.EX\n", stdout);
    put_roff(command->example);
    fputs("\n.EE\n", stdout);
    const ipsm_option_group *groups[CLI_MAX_GROUPS];
    for (size_t g = 0, count = cli_groups(command, groups); g < count; g++) {
        const cli_command *home = first_with(groups[g]);
        printf(".SS %s\n", groups[g]->title);
        if (home && home != command)
            printf("As for \\fBipsm %s\\fR.\n", home->name);
        for (const ipsm_option *option = groups[g]->options; home == command && option->name;
             option++)
            man_option(option);
    }
}

static void man(void)
{
    puts(".TH IPSM 1 \"\" \"ipsm " IPSM_VERSION "\"\n"
         ".SH NAME\nipsm \\- soil maps from covariate rasters and samples\n"
         ".SH SYNOPSIS\n.B ipsm\n.I command\n.RI [ argument ...]\n"
         ".SH DESCRIPTION\nipsm predicts soil properties and classes, with their uncertainty, by "
         "environmental\n"
         "similarity, and runs map algebra on the same engine.");
    for (int order = 0; order < CLI_ORDERS; order++)
        for (const cli_command *const *command = cli_commands; *command; command++)
            if ((*command)->order == order)
                man_command(*command);
    puts(".SH ENVIRONMENT\n.TP\n.B IPSM_CPU\nportable, avx2 or avx512 caps the vector instructions "
         "in use.\n"
         ".TP\n.B TMPDIR\nWhere rasters go that the memory budget cannot hold; /var/tmp by "
         "default.\n"
         ".SH EXIT STATUS\n0 when done, 1 for bad data or failed I/O, and 2 for bad usage.");
}

static void complete_command(const cli_command *command)
{
    const ipsm_option_group *groups[CLI_MAX_GROUPS];
    size_t count = cli_groups(command, groups);
    for (size_t g = 0; g < count; g++)
        for (const ipsm_option *option = groups[g]->options; option->name; option++) {
            if (!option->choices || !option->value)
                continue;
            printf("    '%s --%s '*) words='", command->name, option->name);
            for (const char *const *choice = option->choices; *choice; choice++)
                printf("%s ", *choice);
            puts("' ;;");
        }
    printf("    '%s '*' -'*) words='", command->name);
    for (size_t g = 0; g < count; g++)
        for (const ipsm_option *option = groups[g]->options; option->name; option++)
            printf("--%s ", option->name);
    puts("' ;;");
}

static void bash(void)
{
    puts("# Bash completion for ipsm. Anything that it does not know is a file.\n"
         "_ipsm() {\n    local words=\n    case \"${COMP_WORDS[1]} $3 $2\" in");
    for (const cli_command *const *command = cli_commands; *command; command++)
        complete_command(*command);
    fputs("    esac\n    [ \"$COMP_CWORD\" -gt 1 ] || words='", stdout);
    for (const cli_command *const *command = cli_commands; *command; command++)
        printf("%s ", (*command)->name);
    puts("--help --version'\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}\n"
         "complete -o default -F _ipsm ipsm");
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    (strcmp(argv[1], "man") == 0 ? man : bash)();
    return fflush(stdout) != 0;
}
