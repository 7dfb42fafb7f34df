// The list of methods, and the checks of what is asked of one.
#include "ipsm/methods/registry.h"

#include "ipsm/methods/model.h"

#include <cpl_port.h>
#include <string.h>

enum {
    MOST_METHODS = 8
};

extern const ipsm_method ipsm_paper_method, ipsm_tuned_method, ipsm_kriging_method;

static const ipsm_method *methods[MOST_METHODS] = {&ipsm_paper_method, &ipsm_tuned_method,
                                                   &ipsm_kriging_method};
const char *ipsm_method_names[MOST_METHODS + 1] = {"ipsm", "tuned", "kriging"};

const char *const ipsm_result_names[IPSM_PROBABILITY] = {
    "prediction", "uncertainty", "applicable", "lower",     "upper",  "sd",
    "mean",       "nearest",     "limiting",   "effective", "second", "confusion"};

bool ipsm_method_add(const ipsm_method *method)
{
    for (size_t i = 0; i < MOST_METHODS; i++)
        if (!methods[i]) {
            methods[i] = method;
            ipsm_method_names[i] = method->name;
            return true;
        }
    return false;
}

const ipsm_method *ipsm_method_named(const char *name)
{
    for (size_t i = 0; ipsm_method_names[i]; i++)
        if (EQUAL(ipsm_method_names[i], name))
            return methods[i];
    return NULL;
}

static const ipsm_option *option_of(const ipsm_method *method, const char *name)
{
    for (const ipsm_option *option = method->options; option && option->name; option++)
        if (strcmp(option->name, name) == 0)
            return option;
    return NULL;
}

// NULL if no method has the option.
static const ipsm_method *first_to_take(const char *option)
{
    for (size_t i = 0; ipsm_method_names[i]; i++)
        if (option_of(methods[i], option))
            return methods[i];
    return NULL;
}

const ipsm_option *ipsm_methods_option(unsigned commands, int index)
{
    for (size_t i = 0; ipsm_method_names[i]; i++)
        for (const ipsm_option *option = methods[i]->options; option && option->name; option++)
            if ((!option->commands || option->commands & commands) &&
                first_to_take(option->name) == methods[i] && index-- == 0)
                return option;
    return NULL;
}

// Kriging, unless an option belongs to another method alone.
static const ipsm_method *usual_method(const ipsm_method_request *request)
{
    for (const ipsm_given *given = request->given; given < request->given + request->given_count;
         given++) {
        if (!given->group->of_methods || option_of(&ipsm_kriging_method, given->option->name))
            continue;
        for (size_t i = 0; ipsm_method_names[i]; i++)
            if (option_of(methods[i], given->option->name) &&
                (methods[i]->save || !request->must_learn))
                return methods[i];
    }
    return request->without_values ? &ipsm_paper_method : &ipsm_kriging_method;
}

static tile_status find_method(const ipsm_method_request *request, const ipsm_method **method,
                               tile_error *error)
{
    const ipsm_saved_model *model = request->settings.model;
    *method = request->name ? ipsm_method_named(request->name)
              : model       ? model->method
                            : usual_method(request);
    if (!*method)
        return tile_misuse(error, "there is no method '%s'", request->name);
    if (model && model->method != *method)
        return tile_fail(error, "%s is a model of --method %s, not %s", model->path,
                         model->method->name, request->name);
    return TILE_OK;
}

static bool a_rival_takes(char **rivals, const char *option)
{
    for (; rivals && *rivals; rivals++)
        if (option_of(ipsm_method_named(*rivals), option))
            return true;
    return false;
}

static tile_status refuse_option(const ipsm_method *method, const char *option, tile_error *error)
{
    return tile_misuse_as(error, "option_not_of_method(method, option)",
                          "--method %s cannot do --%s", method->name, option);
}

static tile_status take_options(const ipsm_method_request *request, const ipsm_method *method,
                                void *options, tile_error *error)
{
    for (const ipsm_given *given = request->given; given < request->given + request->given_count;
         given++) {
        const char *name = given->option->name;
        if (!given->group->of_methods || ipsm_option_is_neutral(given->option, *given->texts))
            continue;
        const ipsm_option *option = option_of(method, name);
        if (!option && a_rival_takes(request->rivals, name))
            continue;
        if (!option) {
            refuse_option(method, name, error);
            return tile_misuse(error, "%s, which is an option of --method %s", error->message,
                               first_to_take(name)->name);
        }
        if (option->settled_by_model && request->settings.model)
            return tile_misuse(error, "--%s goes to `ipsm tune`; a model has settled it", name);
        ipsm_option_store(option, options, given->texts, given->number);
    }
    return TILE_OK;
}

static tile_status check_targets(const ipsm_method_request *request, tile_error *error)
{
    const ipsm_method_settings *settings = &request->settings;
    if (request->classes && settings->interval > 0)
        return tile_misuse(error,
                           "classes have no --interval; predict has --probabilities for them");
    if (request->classes && settings->transform == IPSM_LOG_TRANSFORM)
        return tile_misuse(error, "--transform is for properties, not for --classes");
    if (!request->classes && !request->classes_unknown && settings->probabilities)
        return tile_misuse(error, "--probabilities needs --classes; a property has --interval");
    return TILE_OK;
}

static bool gives(const ipsm_method *method, size_t result)
{
    return method->results >> TILE_MIN(result, IPSM_PROBABILITY) & 1;
}

static tile_status check_abilities(const ipsm_method_settings *settings, tile_error *error)
{
    const ipsm_method *method = settings->method;
    if (settings->interval > 0 && !gives(method, IPSM_LOWER))
        return refuse_option(method, "interval", error);
    if (settings->diagnostics && !gives(method, IPSM_NEAREST))
        return refuse_option(method, "diagnostics", error);
    if (settings->probabilities && !gives(method, IPSM_PROBABILITY))
        return refuse_option(method, "probabilities", error);
    if (settings->select && !method->ranks_covariates)
        return tile_misuse(error,
                           "--select needs a method that ranks the covariates, such as kriging");
    if (settings->select && settings->model)
        return tile_misuse(error, "--select goes to `ipsm tune`; a model has settled it");
    return method->check ? method->check(settings, error) : TILE_OK;
}

tile_status ipsm_method_choose(const ipsm_method_request *request, ipsm_method_settings *settings,
                               tile_arena *arena, tile_error *error)
{
    *settings = request->settings;
    TILE_TRY(find_method(request, &settings->method, error));
    TILE_TRY(check_targets(request, error));
    const ipsm_method *method = settings->method;
    if (request->joining && !method->joins_outputs)
        return refuse_option(method, request->joining, error);
    if (request->change && settings->transform == IPSM_LOG_TRANSFORM)
        return tile_misuse(
            error,
            "a change is a difference in the target's own units, so it has no --transform log");
    bool classes = request->classes_unknown ? settings->model->targets->classes : request->classes;
    settings->interval_unasked = settings->interval == IPSM_UNSET;
    if (settings->interval_unasked)
        settings->interval = classes ? 0 : method->usual_interval;
    void *options = tile_arena_take(arena, 1, method->options_size);
    if (!options)
        return tile_no_memory(error);
    if (method->default_options)
        memcpy(options, method->default_options, method->options_size);
    settings->options = options;
    TILE_TRY(take_options(request, method, options, error));
    // The maps of such a model depend on its transform, so that must be known before the fit.
    if (settings->transform == IPSM_UNSET && gives(method, IPSM_MEAN) && settings->model &&
        settings->model->targets->logged)
        settings->transform = IPSM_LOG_TRANSFORM;
    return check_abilities(settings, error);
}

bool ipsm_result_wanted(const ipsm_method *method, const ipsm_method_settings *settings,
                        const ipsm_target *target, size_t result)
{
    if (!gives(method, result) || result == IPSM_SECOND || result == IPSM_CONFUSION)
        return false;
    if (result >= IPSM_PROBABILITY)
        return settings->probabilities;
    if (result >= IPSM_NEAREST)
        return settings->diagnostics;
    if (result == IPSM_MEAN)
        return settings->transform == IPSM_LOG_TRANSFORM;
    return result < IPSM_LOWER || (settings->interval > 0 && !target->categories);
}
