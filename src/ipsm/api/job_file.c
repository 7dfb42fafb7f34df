// Reads a job file into a job for each section.
#include "base/platform/files.h"
#include "ipsm/api/options.h"
#include "ipsm/commands/commands.h"
#include "ipsm/store/upgrade.h"

#include <cpl_conv.h>
#include <cpl_string.h>
#include <ctype.h>
#include <errno.h>

enum {
    LARGEST_FILE = 1 << 20,
    MOST_SECTIONS = 1000
};

static const char BLANKS[] = " \t";

typedef struct {
    ipsm_job_file *batch;
    const char *folder;
    int line;
    ipsm_job *shared, *current;
} reader;

// A name with a colon that is no file there is a URL or one of GDAL's connection strings.
const char *ipsm_path_from(const char *folder, const char *path)
{
    if (tile_root_length(path) > 0 || !folder[0] || strcmp(folder, ".") == 0)
        return path;
    const char *joined =
        CPLSPrintf("%s%s%s", folder, !folder[tile_root_length(folder)] ? "" : "/", path);
    return strchr(path, ':') && !tile_exists(joined) ? path : joined;
}

static char *trimmed(char *text)
{
    text += strspn(text, BLANKS);
    for (size_t n = strlen(text); n > 0 && strchr(BLANKS, text[n - 1]);)
        text[--n] = '\0';
    return text;
}

// Outside double quotes, drops a comment and makes plain the no-break spaces of pasted text.
static void clean(char *text)
{
    bool quoted = false;
    for (char *c = text; *c; c++) {
        quoted ^= *c == '"';
        if (!quoted && strncmp(c, "\xC2\xA0", 2) == 0) {
            memmove(c, c + 1, strlen(c));
            *c = ' ';
        }
        if (!quoted && strchr(";#", *c) && (c == text || strchr(BLANKS, c[-1]))) {
            *c = '\0';
            return;
        }
    }
}

static char *unquoted(char *text)
{
    char *last = *text == '"' || *text == '\'' ? strchr(text + 1, *text) : NULL;
    if (!last || last[1])
        return text;
    *last = '\0';
    return text + 1;
}

static tile_status begin_section(reader *in, const char *name)
{
    static const char *const for_all[] = {"default", "defaults", "shared",
                                          "common",  "global",   NULL};
    ipsm_job_file *batch = in->batch;
    tile_error *error = &batch->command->error;
    in->current = in->shared;
    if (CSLFindString((char **)for_all, name) >= 0)
        return TILE_OK;
    if (!*name)
        return tile_misuse(error, "a section needs a name");
    for (size_t i = 0; i < batch->count; i++)
        if (EQUAL(batch->sections[i].name, name))
            return tile_misuse(error, "[%s] is also on line %d", name, batch->sections[i].line);
    if (batch->count == MOST_SECTIONS)
        return tile_misuse(error, "more than %d sections", MOST_SECTIONS);
    if (!(in->current = ipsm_job_for("predict")))
        return tile_no_memory(error);
    batch->sections[batch->count++] = (ipsm_section){name, in->line, in->current};
    return TILE_OK;
}

static tile_status add_covariates(reader *in, const char *value)
{
    VSIStatBufL info;
    char **paths =
        VSIStatL(tile_without_last_separator(ipsm_path_from(in->folder, value)), &info) == 0
            ? CSLAddString(NULL, value)
            : CSLTokenizeString2(value, ",",
                                 CSLT_HONOURSTRINGS | CSLT_STRIPLEADSPACES | CSLT_STRIPENDSPACES);
    for (char **path = paths; path && *path; path++)
        ipsm_job_add_covariate(in->current, ipsm_path_from(in->folder, *path));
    CSLDestroy(paths);
    return TILE_OK;
}

static tile_status set(reader *in, char *typed, const char *value)
{
    tile_error *error = &in->batch->command->error;
    typed += strspn(typed, "-");
    for (char *c = typed; *c; c++)
        *c = (char)(*c == '_' ? '-' : tolower((unsigned char)*c));
    ipsm_stored_option today = ipsm_upgrade_option((ipsm_stored_option){typed, value});
    const char *key = today.name;
    value = today.text;
    if (!key)
        return TILE_OK;
    bool covariates = strcmp(key, "covariates") == 0 || strcmp(key, "covariate") == 0;
    const ipsm_option *option = ipsm_option_find(in->current->definition->options, key, NULL);
    if ((!option || EQUAL(key, "explain")) && !covariates)
        return tile_misuse(error,
                           "unknown key '%s'; the keys are `covariates` and the options of `ipsm "
                           "predict --help`",
                           key);
    if (!*value)
        return tile_misuse(error, "%s needs a value", key);
    if (covariates)
        return add_covariates(in, value);
    if (!ipsm_option_adds(option) && ipsm_job_given(in->current, key))
        return tile_misuse(error, "%s is given twice", key);
    tile_status status = (tile_status)ipsm_job_set(
        in->current, key, ipsm_option_is_path(option) ? ipsm_path_from(in->folder, value) : value);
    *error = in->current->error;
    return status;
}

// `text` has lost its comment and its outer blanks.
static tile_status read_line(reader *in, char *text)
{
    size_t length = strlen(text);
    if (length == 0)
        return TILE_OK;
    if (text[0] == '[' && text[length - 1] == ']') {
        text[length - 1] = '\0';
        return begin_section(in, trimmed(text + 1));
    }
    char *sign = text + strcspn(text, "=:");
    if (text[0] == '[' || !*sign)
        return tile_misuse(&in->batch->command->error, "expected KEY = VALUE or [NAME]");
    *sign = '\0';
    return set(in, trimmed(text), unquoted(trimmed(sign + 1)));
}

static tile_status parse(reader *in, char *text, size_t size)
{
    ipsm_job_file *batch = in->batch;
    tile_error *error = &batch->command->error;
    if (strlen(text) != size)
        return tile_misuse(error, "%s is not UTF-8 text; save it as that", batch->path);
    text += strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    for (char *next; *text; text = next) {
        char *end = text + strcspn(text, "\r\n");
        next = end + (end[0] == '\r' && end[1] == '\n' ? 2 : *end != '\0');
        *end = '\0';
        in->line++;
        clean(text);
        tile_status status = read_line(in, trimmed(text));
        if (status != TILE_OK) {
            tile_error_set(error, "%s, line %d: %s", batch->path, in->line, error->message);
            return status;
        }
    }
    return TILE_OK;
}

static tile_status put_first(ipsm_job *job, ipsm_given *present, char **texts)
{
    char **later = present->texts;
    present->texts = CSLDuplicate(texts);
    tile_status status = ipsm_job_set_all(job, present->option->name, later);
    CSLDestroy(later);
    return status;
}

// A setting that is there already stays as it is, but derived columns build on the shared ones.
static tile_status inherit(ipsm_job *job, const ipsm_job *from, const char *but)
{
    if (!job->arguments)
        job->arguments = CSLDuplicate(from->arguments);
    for (const ipsm_given *given = from->given; given < from->given + from->given_count; given++) {
        ipsm_given *present = (ipsm_given *)ipsm_job_given(job, given->option->name);
        if (present && IPSM_GIVES(present, samples.derive))
            TILE_TRY(put_first(job, present, given->texts));
        else if (!present && strcmp(given->option->name, but) != 0)
            TILE_TRY(ipsm_job_set_all(job, given->option->name, given->texts));
    }
    return TILE_OK;
}

static const char *folder_of_section(tile_arena *arena, const char *parent, const char *section)
{
    const char *name = tile_file_name(arena, section, "");
    return name ? ipsm_path_from(parent, name) : NULL;
}

static tile_status complete(reader *in, const ipsm_section *section)
{
    const ipsm_job *command = in->batch->command;
    ipsm_job *job = section->job;
    TILE_TRY(inherit(job, in->shared, section->line ? "out" : ""));
    for (int i = 0; i < command->given_count; i++)
        TILE_TRY(ipsm_job_set_all(job, command->given[i].option->name, command->given[i].texts));
    const char *parent = in->shared->settings.output.out;
    if (!job->settings.output.out)
        TILE_TRY((tile_status)ipsm_job_set(
            job, "out",
            folder_of_section(&in->batch->arena, parent ? parent : in->folder, section->name)));
    const char *missing =
        !job->arguments && job->settings.covariates.cell == 0 && !job->settings.covariates.grid
            ? "covariates"
        : job->settings.model && !job->settings.samples.files ? NULL
        : !job->settings.samples.files                        ? "samples"
        : !job->settings.samples.table.target                 ? "target"
                                                              : NULL;
    if (missing)
        return tile_misuse(&job->error, "it has no `%s`", missing);
    for (const ipsm_section *other = in->batch->sections; other < section; other++)
        if (EQUAL(other->job->settings.output.out, job->settings.output.out))
            return tile_misuse(&job->error, "[%s] also writes into %s; each needs its own `out`",
                               other->name, job->settings.output.out);
    return TILE_OK;
}

static tile_status complete_all(reader *in)
{
    ipsm_job_file *batch = in->batch;
    // A file without sections is one product.
    if (batch->count == 0) {
        batch->sections[0] =
            (ipsm_section){tile_arena_format(&batch->arena, "%s", CPLGetBasename(batch->path)), 0,
                           ipsm_job_for("predict")};
        if (!batch->sections[batch->count++].job || batch->arena.failed)
            return tile_no_memory(&batch->command->error);
    }
    for (const ipsm_section *s = batch->sections; s < batch->sections + batch->count; s++)
        if (complete(in, s) != TILE_OK)
            return tile_misuse(&batch->command->error, "%s, line %d: [%s]: %s", batch->path,
                               TILE_MAX(s->line, 1), s->name, s->job->error.message);
    return TILE_OK;
}

static tile_status load(const char *path, char *text, size_t *size, tile_error *error)
{
    FILE *file = tile_fopen(path, "r");
    *size = file ? fread(text, 1, LARGEST_FILE + 1, file) : 0;
    tile_status status = TILE_OK;
    if (!file || ferror(file))
        status = tile_fail(error, "cannot read %s: %s", path, strerror(errno));
    else if (*size > LARGEST_FILE)
        status = tile_misuse(error, "%s is larger than the 1 MB that a job file may be", path);
    if (file)
        fclose(file);
    return status;
}

static tile_status read_file(ipsm_job_file *batch)
{
    tile_error *error = &batch->command->error;
    const char *path = batch->path;
    batch->sections = TILE_NEW(&batch->arena, ipsm_section, MOST_SECTIONS);
    char *text = TILE_NEW(&batch->arena, char, LARGEST_FILE + 2);
    reader in = {batch, tile_arena_format(&batch->arena, "%s", CPLGetPath(path))};
    if (batch->arena.failed)
        return tile_no_memory(error);
    size_t size;
    TILE_TRY(load(path, text, &size, error));
    if (!(in.shared = in.current = ipsm_job_for("predict")))
        return tile_no_memory(error);
    tile_status status = parse(&in, text, size);
    if (status == TILE_OK)
        status = complete_all(&in);
    ipsm_job_free(in.shared);
    return status;
}

tile_status ipsm_run_job_file(ipsm_job *command, const char *path, bool merging)
{
    ipsm_job_file batch = {command, merging, path};
    tile_status status = read_file(&batch);
    if (status == TILE_OK)
        status = ipsm_batch_run(&batch);
    for (size_t i = 0; i < batch.count; i++)
        ipsm_job_free(batch.sections[i].job);
    tile_arena_clear(&batch.arena);
    return status;
}
