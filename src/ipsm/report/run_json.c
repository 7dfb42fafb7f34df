// What every report starts with: the settings, the machine's part, the time taken and the notes.
#include "ipsm/report/sections_json.h"

#include "base/platform/tier.h"
#include "ipsm/ipsm.h"
#include "ipsm/store/state_json.h"
#include "mapalg/opencl/device.h"

#include <math.h>
#include <string.h>

static json_t *seconds_json(const ipsm_run_facts *run)
{
    static const char *const names[TILE_PHASES] = {"read", "statistics", "transfer", "compute",
                                                   "write"};
    json_t *seconds = json_pack("{s:f}", "total", run->seconds);
    for (tile_phase phase = 0; phase < TILE_PHASES; phase++)
        json_object_set_new(seconds, names[phase],
                            json_real(ma_engine_seconds(run->engine, phase)));
    return seconds;
}

static json_t *engine_json(const ma_engine *engine)
{
    const tile_stack *stack = &engine->stack;
    double decoded = 0, cells = (double)tile_cells(tile_whole(tile_grid_shape(&stack->grid)));
    for (int i = 0; i < stack->count; i++)
        decoded += (double)stack->layers[i]->decoded_cells / cells / stack->count;
    tile_cache_usage cache = engine->cache ? tile_cache_used(engine->cache) : (tile_cache_usage){0};
    // Asking for a device would open it.
    bool unused = engine->gpus && !engine->hybrid && ma_hybrid_device_share(engine->gpus) == 0;
    const ma_device *device = engine->used == MA_OPENMP || unused ? NULL
                              : engine->gpus                      ? ma_hybrid_device(engine->gpus)
                                                                  : engine->device;
    json_t *facts = json_pack(
        "{s:o, s:s, s:i, s:I, s:[i,i], s:i, s:f, s:I, s:I}", "device",
        tile_json_text(device ? ma_device_describe(device)->name : NULL), "cpu_tier",
        tile_tier_name(tile_tier_current()), "threads", engine->pool.size, "memory",
        (json_int_t)engine->settings.memory, "tile", engine->tile.width, engine->tile.height,
        "stages", engine->stages, "decodes_per_block", decoded, "cached_bytes",
        (json_int_t)cache.peak_bytes, "spilled_bytes", (json_int_t)cache.spilled_bytes);
    if (engine->gpus && engine->used != MA_OPENMP)
        json_object_set_new(facts, "gpu_share", json_real(ma_hybrid_device_share(engine->gpus)));
    return facts;
}

static json_t *settings_json(const ipsm_call *call)
{
    json_t *settings = json_pack("{s:o}", "covariates", tile_json_texts(call->arguments));
    for (int i = 0; i < call->count; i++)
        json_object_set_new(settings, call->given[i].option->name,
                            ipsm_given_json(&call->given[i]));
    return tile_json_drop_secrets(settings);
}

char *ipsm_settings_text(const ipsm_call *call)
{
    json_t *settings = settings_json(call);
    char *text = tile_document_text(settings, true);
    json_decref(settings);
    return text;
}

static json_t *stretch_json(const tile_message *message, size_t start, size_t length)
{
    char text[sizeof message->message];
    snprintf(text, sizeof text, "%.*s", (int)length, message->message + start);
    return tile_json_text(text);
}

static json_t *option_json(const tile_message *message, const tile_message_part *part)
{
    return stretch_json(message, part->start + strlen("--"), part->length - strlen("--"));
}

static json_t *fields_json(const tile_message *message)
{
    json_t *fields = json_object();
    for (const tile_message_part *part = message->parts;
         part < message->parts + message->part_count; part++)
        if (part->field[0])
            json_object_set_new(fields, part->field,
                                part->kind == TILE_NUMBER_PART ? tile_json_number(part->number)
                                : part->kind == TILE_OPTION_PART
                                    ? option_json(message, part)
                                    : stretch_json(message, part->start, part->length));
    return fields;
}

// The sentence in pieces, so that a binding can name options and its own files in its own way.
static json_t *parts_json(const tile_message *message)
{
    json_t *parts = json_array();
    size_t done = 0;
    for (int i = 0; i <= message->part_count; i++) {
        const tile_message_part *part = i < message->part_count ? &message->parts[i] : NULL;
        size_t start = part ? part->start : strlen(message->message);
        if (start > done)
            json_array_append_new(
                parts, json_pack("{s:o}", "text", stretch_json(message, done, start - done)));
        if (!part)
            break;
        json_array_append_new(
            parts,
            json_pack("{s:o, s:o*, s:s*}", "text", stretch_json(message, start, part->length),
                      "option", part->kind == TILE_OPTION_PART ? option_json(message, part) : NULL,
                      "field", part->field[0] ? part->field : NULL));
        done = start + part->length;
    }
    return parts;
}

static json_t *message_json(const tile_message *message, const char *code)
{
    return json_pack("{s:s, s:o, s:o}", "code", message->code[0] ? message->code : code, "text",
                     tile_json_text(message->message), "fields", fields_json(message));
}

tile_document *ipsm_message_report(const tile_message *message, const char *code)
{
    json_t *report = message_json(message, code);
    json_object_set_new(report, "parts", parts_json(message));
    return report;
}

json_t *ipsm_run_report(const ipsm_run_facts *run, const char *kind)
{
    json_t *warnings = json_array(), *notes = json_array();
    for (const tile_message *note = run->notes.items; note < run->notes.items + run->notes.count;
         note++) {
        json_array_append_new(warnings, tile_json_text(note->message));
        json_array_append_new(notes, message_json(note, ""));
    }
    return tile_json_drop_secrets(
        json_pack("{s:i, s:s, s:s, s:o, s:o, s:s, s:o, s:o, s:o, s:o}", "format", 1, "kind", kind,
                  "version", IPSM_VERSION, "command", tile_json_text(run->call.text), "settings",
                  settings_json(&run->call), "backend", ma_backend_names[run->engine->used],
                  "engine", engine_json(run->engine), "seconds", seconds_json(run), "warnings",
                  warnings, "notes", notes));
}

tile_document *ipsm_script_report(const ipsm_run_facts *run, const double *value)
{
    json_t *report = ipsm_run_report(run, "script");
    // JSON has no infinity.
    if (value)
        json_object_set_new(report, "value",
                            isinf(*value) ? json_string(*value > 0 ? "inf" : "-inf")
                                          : tile_json_number(*value));
    return report;
}

json_t *ipsm_method_json(const ipsm_method *method)
{
    return json_pack("{s:s, s:s}", "method", method->name, "method_title", method->title);
}

tile_document *ipsm_devices_report(const ma_engine *engine)
{
    ma_device_info devices[MA_MAX_DEVICES];
    int count = ma_device_list(devices), numbers[2] = {0};
    json_t *found = json_array();
    for (const ma_device_info *device = devices; device < devices + count; device++)
        json_array_append_new(
            found, json_pack("{s:s, s:i, s:o, s:o, s:i, s:I}", "backend",
                             ma_backend_names[device->gpu ? MA_OPENCL_GPU : MA_OPENCL_CPU],
                             "device", numbers[device->gpu]++, "name", tile_json_text(device->name),
                             "platform", tile_json_text(device->platform), "compute_units",
                             (int)device->units, "memory", (json_int_t)device->memory));
    return json_pack("{s:i, s:s, s:i, s:o}", "threads", engine->pool.size, "cpu_tier",
                     tile_tier_name(tile_tier_current()), "gpus", numbers[true], "devices", found);
}
