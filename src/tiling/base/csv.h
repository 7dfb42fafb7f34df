// Users' text in the CSV files that we write.
#pragma once

#include "tiling/base/memory.h"

// The field for `text` (NULL gives an empty one), quoted where a reader would split or trim it.
// Text that a spreadsheet would run as a formula gets an apostrophe in front; a number does not.
// Never NULL: without memory it gives "", and the arena is marked as failed.
const char *tile_csv_field(tile_arena *arena, const char *text);
