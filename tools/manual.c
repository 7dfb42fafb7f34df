// Writes the man page, the shell completion or docs/options.md from the program's own tables.
// usage: manual man|bash|markdown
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

// Text between backticks is code already. Outside it, Markdown's own signs are escaped.
static void put_markdown(const char *text)
{
    bool code = false;
    for (const char *c = text; *c; c++) {
        code ^= *c == '`';
        if (!code && *c == '<') {
            fputs("&lt;", stdout);
            continue;
        }
        if (*c == '|' || (!code && strchr("*_[\\", *c)))
            putchar('\\');
        putchar(*c);
    }
}

static void put_indented(const char *text)
{
    for (const char *c = text; *c; c++)
        printf("%s%c", c == text || c[-1] == '\n' ? "    " : "", *c);
    putchar('\n');
}

static void markdown_option(const json_t *option)
{
    const char *value = cli_text(option, "value");
    printf("| `--%s%s", cli_text(option, "name"), *value ? " " : "");
    // A bar would end the table's cell.
    for (const char *c = value; *c; c++)
        if (*c == '|')
            fputs("` or `", stdout);
        else
            putchar(*c);
    fputs("` | ", stdout);
    put_markdown(cli_text(option, "help"));
    bool first_is_default = strcmp(cli_text(option, "kind"), "choice") == 0;
    size_t i;
    json_t *choice;
    json_array_foreach (json_object_get(option, "choices"), i, choice)
        printf("%s`%s`%s", i ? ", " : ": ", json_string_value(choice),
               i == 0 && first_is_default ? " (default)" : "");
    puts(" |");
}

// The first command that has this very option. The page describes the option there alone.
static const json_t *home_of(const json_t *commands, const json_t *option)
{
    size_t i, k;
    json_t *command, *other;
    json_array_foreach (commands, i, command)
        json_array_foreach (json_object_get(command, "options"), k, other)
            if (json_equal(option, other))
                return command;
    return NULL;
}

static void markdown_own_options(const json_t *commands, const json_t *command)
{
    const char *group = "";
    size_t i;
    json_t *option;
    json_array_foreach (json_object_get(command, "options"), i, option) {
        if (home_of(commands, option) != command)
            continue;
        if (strcmp(group, cli_text(option, "group")) != 0)
            printf("\n| %s | Meaning |\n|---|---|\n", group = cli_text(option, "group"));
        markdown_option(option);
    }
}

static void markdown_shared_options(const json_t *commands, const json_t *command,
                                    const json_t *home)
{
    const char *name = cli_text(home, "name");
    size_t i, listed = 0;
    json_t *option;
    json_array_foreach (json_object_get(command, "options"), i, option) {
        if (home_of(commands, option) != home)
            continue;
        if (listed++ == 0)
            printf("\nAs for [`%s`](#ipsm-%s):", name, name);
        printf("%s`--%s`", listed > 1 ? ", " : " ", cli_text(option, "name"));
    }
    if (listed > 0)
        puts(".");
}

static void markdown_command(const json_t *commands, const json_t *command)
{
    const char *name = cli_text(command, "name"), *arguments = cli_text(command, "arguments");
    printf("\n## ipsm %s\n\n    ipsm %s%s%s\n\n", name, name, *arguments ? " " : "", arguments);
    put_markdown(cli_text(command, "description"));
    puts("\n\nFor example:\n");
    put_indented(cli_text(command, "example"));
    markdown_own_options(commands, command);
    for (size_t i = 0; json_array_get(commands, i) != command; i++)
        markdown_shared_options(commands, command, json_array_get(commands, i));
}

static void markdown(const json_t *commands)
{
    puts("# Commands and options\n\n"
         "<!-- `make options` writes this page from the option tables. Change those, not this. "
         "-->\n\n"
         "This page lists every option, as `ipsm COMMAND --help` and `man ipsm` do. Options must "
         "be spelt out in full.\nThey are the same in [job files](national.md#job-files), "
         "[Python](python.md#options), [R](r.md#commands) and [QGIS](qgis.md#tools).\n\n"
         "| Command | Purpose |\n|---|---|");
    size_t i;
    json_t *command;
    json_array_foreach (commands, i, command) {
        printf("| [`%s`](#ipsm-%s) | ", cli_text(command, "name"), cli_text(command, "name"));
        put_markdown(cli_text(command, "summary"));
        puts(" |");
    }
    json_array_foreach (commands, i, command)
        markdown_command(commands, command);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    json_t *commands = cli_ipsm().commands;
    if (strcmp(argv[1], "man") == 0)
        man(commands);
    else if (strcmp(argv[1], "markdown") == 0)
        markdown(commands);
    else
        bash(commands);
    json_decref(commands);
    return fflush(stdout) != 0;
}
