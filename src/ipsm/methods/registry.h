// The list of methods, and which of them a job asks for.
#pragma once

#include "ipsm/methods/method.h"

// The names that --method takes. Ends with NULL.
extern const char *ipsm_method_names[];

// Adds a method to those of the library, before any job is made. False if there are too many.
bool ipsm_method_add(const ipsm_method *method);
// NULL if there is none of this name.
const ipsm_method *ipsm_method_named(const char *name);
// The options of all methods for some commands, each name once. NULL after the last.
const ipsm_option *ipsm_methods_option(unsigned commands, int index);

typedef struct {
    const char
        *name; // NULL for the model's method, or else the most accurate that takes the options
    bool must_learn;     // it is to be saved as a model
    bool without_values; // there is no target, but only the places of samples
    char *
        *rivals; // the methods that are set side by side, which may take options that this does not
    ipsm_method_settings settings; // those that all methods share, and any model
    const ipsm_given *given;       // the methods' own options are among these
    int given_count;
    bool classes;         // the targets are
    bool classes_unknown; // only a model's samples will tell
    const char *joining;  // an option that needs several outputs in one model, or NULL
    bool change;          // is wanted
} ipsm_method_request;

// Settles the method and its settings, and refuses what it cannot do. It needs no input, so that a
// mistake shows at once.
tile_status ipsm_method_choose(const ipsm_method_request *request, ipsm_method_settings *settings,
                               tile_arena *arena, tile_error *error);

static inline bool ipsm_method_is_baseline(const ipsm_method_settings *settings)
{
    return settings->method->is_baseline && settings->method->is_baseline(settings);
}
