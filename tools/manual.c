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

static void man_option(const json_t *option)
{
    fputs(".TP\n\\fB\\-\\-", stdout);
    put_roff(cli_text(option, "name"));
    fputs("\\fR \\fI", stdout);
    put_roff(cli_text(option, "value"));
    fputs("\\fR\n", stdout);
    put_roff(cli_text(option, "help"));
    size_t i;
    json_t *choice;
    json_array_foreach (json_object_get(option, "choices"), i, choice) {
        fputs(i ? ", " : ": ", stdout);
        put_roff(json_string_value(choice));
    }
    putchar('\n');
}

static json_t *options_in(const json_t *command, const char *group)
{
    json_t *found = json_array(), *option;
    size_t i;
    json_array_foreach (json_object_get(command, "options"), i, option)
        if (strcmp(cli_text(option, "group"), group) == 0)
            json_array_append(found, option);
    return found;
}

// A group that several commands share is listed under the first of them.
static void man_group(const json_t *commands, const json_t *command, const char *group)
{
    json_t *options = options_in(command, group), *home = NULL, *option;
    size_t i;
    json_array_foreach (commands, i, home) {
        json_t *its = options_in(home, group);
        bool same = json_equal(its, options);
        json_decref(its);
        if (same)
            break;
    }
    printf(".SS %s\n", group);
    if (home != command)
        printf("As for \\fBipsm %s\\fR.\n", cli_text(home, "name"));
    else
        json_array_foreach (options, i, option)
            man_option(option);
    json_decref(options);
}

static void man_command(const json_t *commands, const json_t *command)
{
    printf(".SH \"IPSM %s\"\n.B ipsm %s\n", cli_text(command, "name"), cli_text(command, "name"));
    put_roff(cli_text(command, "arguments"));
    fputs("\n.PP\n", stdout);
    put_roff(cli_text(command, "description"));
    fputs("\n.PP\n.EX\n", stdout);
    put_roff(cli_text(command, "example"));
    fputs("\n.EE\n", stdout);
    const char *group = "";
    size_t i;
    json_t *option;
    json_array_foreach (json_object_get(command, "options"), i, option)
        if (strcmp(group, cli_text(option, "group")) != 0)
            man_group(commands, command, group = cli_text(option, "group"));
}

static void man(const json_t *commands)
{
    puts(".TH IPSM 1 \"\" \"ipsm " IPSM_VERSION "\"\n"
         ".SH NAME\nipsm \\- soil maps from covariate rasters and samples\n"
         ".SH SYNOPSIS\n.B ipsm\n.I command\n.RI [ argument ...]\n"
         ".SH DESCRIPTION\nipsm predicts soil properties and classes, with their uncertainty, by "
         "environmental\n"
         "similarity, and runs map algebra on the same engine.");
    for (size_t i = 0; i < json_array_size(commands); i++)
        man_command(commands, json_array_get(commands, i));
    puts(".SH ENVIRONMENT\n.TP\n.B IPSM_CPU\nportable, avx2 or avx512 caps the vector instructions "
         "in use.\n"
         ".TP\n.B TMPDIR\nWhere rasters go that the memory budget cannot hold; /var/tmp by "
         "default.\n"
         ".SH EXIT STATUS\n0 when done, 1 for bad data or failed I/O, and 2 for bad usage.");
}

static void complete_command(const json_t *command)
{
    size_t i, k;
    json_t *options = json_object_get(command, "options"), *option, *choice;
    json_array_foreach (options, i, option) {
        if (!json_object_get(option, "choices") || !*cli_text(option, "value"))
            continue;
        printf("    '%s --%s '*) words='", cli_text(command, "name"), cli_text(option, "name"));
        json_array_foreach (json_object_get(option, "choices"), k, choice)
            printf("%s ", json_string_value(choice));
        puts("' ;;");
    }
    printf("    '%s '*' -'*) words='", cli_text(command, "name"));
    json_array_foreach (options, i, option)
        printf("--%s ", cli_text(option, "name"));
    puts("' ;;");
}

static void bash(const json_t *commands)
{
    puts("# Bash completion for ipsm. Anything that it does not know is a file.\n"
         "_ipsm() {\n    local words=\n    case \"${COMP_WORDS[1]} $3 $2\" in");
    for (size_t i = 0; i < json_array_size(commands); i++)
        complete_command(json_array_get(commands, i));
    fputs("    esac\n    [ \"$COMP_CWORD\" -gt 1 ] || words='", stdout);
    for (size_t i = 0; i < json_array_size(commands); i++)
        printf("%s ", cli_text(json_array_get(commands, i), "name"));
    puts("--help --version'\n    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}\n"
         "complete -o default -F _ipsm ipsm");
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    json_t *commands = cli_ipsm().commands;
    (strcmp(argv[1], "man") == 0 ? man : bash)(commands);
    json_decref(commands);
    return fflush(stdout) != 0;
}
