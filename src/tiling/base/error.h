// Statuses, and the caller-owned message that goes with a failure.
#pragma once

#include "tiling/platform/compiler.h"

typedef enum {
    TILE_OK,
    TILE_FAILED, // bad data or failed I/O
    TILE_MISUSED,
    TILE_CANCELLED,
} tile_status;

typedef struct {
    char message[2048];
} tile_error;

// An argument may be the error's own message, to put context in front of it.
void tile_error_set(tile_error *error, const char *format, ...) TILE_PRINTF(2, 3);

// These set the message and yield the status. As macros, the analyser sees which status.
#define tile_fail(error, ...) (tile_error_set(error, __VA_ARGS__), (tile_status)TILE_FAILED)
#define tile_misuse(error, ...) (tile_error_set(error, __VA_ARGS__), (tile_status)TILE_MISUSED)
#define tile_interrupted(error) (tile_error_set(error, "interrupted"), (tile_status)TILE_CANCELLED)
#define tile_no_memory(error) tile_fail(error, "out of memory")

// Returns at once on failure: for functions that have nothing to clean up.
#define TILE_TRY(call)                                                                             \
    do {                                                                                           \
        tile_status tried = (call);                                                                \
        if (tried != TILE_OK)                                                                      \
            return tried;                                                                          \
    } while (0)
