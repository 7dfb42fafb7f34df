// Feeds any bytes to the lexer, the parser and the checking pass, which here touch no file.
#include "mapalg/language/script.h"

#include <stdlib.h>

// The names that the examples take, since those are the seeds.
static char *const bindings[] = {"a=a",     "b=b",     "c=c",     "d=d",       "dem=z",
                                 "out=o",   "start=s", "layer=l", "town=t",    "bed=b",
                                 "sand=s",  "clay=c",  "table=t", "landuse=u", "steps=2",
                                 "years=2", "quota=9", "level=5", "drop=1",    NULL};

static void try(const uint8_t *data, size_t size, bool expression)
{
    ma_engine engine = {0};
    ma_script_settings settings = {.name = "fuzz.ma",
                                   .text = size ? (const char *)data : "",
                                   .size = size,
                                   .expression = expression,
                                   .bindings = bindings,
                                   .steps = 20000,
                                   .detached = true};
    tile_error error = {""};
    if (ma_script_run(&engine, &settings, &error) != TILE_OK && !error.message[0])
        abort(); // every refusal has a cause
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try(data, size, false);
    try(data, size, true);
    return 0;
}
