// Formats error messages.
#include "tiling/base/error.h"

#include <stdarg.h>
#include <stdio.h>

void tile_error_set(tile_error *error, const char *format, ...)
{
    tile_error fresh;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.message, sizeof fresh.message, format, arguments);
    va_end(arguments);
    *error = fresh;
}
