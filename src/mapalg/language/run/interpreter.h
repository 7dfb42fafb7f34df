// The interpreter's state. It walks the tree twice: to check it, and to build and run the graph.
//
// Every value in use is in a scope or on the stack, so that the heap and the graph can be
// collected between rounds and calls. An error gets its place in the script on its way up.
#pragma once

#include "base/draft.h"
#include "mapalg/language/script.h"
#include "mapalg/language/syntax/tree.h"

typedef struct {
    ma_symbol *symbol;
    ma_value value;
    bool used;
    bool near_miss; // a binding whose name resembles that of an argument that took its default
} ma_variable;

struct ma_scope {
    tile_buffer buffer;
    ma_variable *variables;
    size_t count;
    ma_scope *outer;   // where names are looked up next
    ma_scope *earlier; // among the open scopes
};

typedef struct {
    ma_source source; // first, so that a place leads to its module
    const char *identity;
    ma_syntax *tree;
    ma_scope scope;
    bool started, finished;
} ma_module;

typedef struct ma_activation {
    const ma_syntax *definition;
    ma_value *result;
    bool has_result;
    int depth;
    struct ma_activation *caller;
} ma_activation;

// From the least to the most that is left.
typedef enum {
    MA_ONWARD,
    MA_CONTINUING,
    MA_BREAKING,
    MA_RETURNING
} ma_flow;

typedef enum {
    MA_NO,
    MA_YES,
    MA_MAYBE // while checking
} ma_answer;

// The metadata item that marks a file of flow directions.
#define MA_FLOW_CODES_ITEM "IPSM_CONTENT=flow_direction"

typedef struct {
    const char *path;
    int first, count; // layers of the stack
    bool classes;     // a second opening, for ma_as_classes
    ma_band *bands;   // of a first opening
} ma_input;

typedef struct {
    tile_output output;
    const char *identity;
    ma_location place;
    bool table, conditional;
    const tile_layer *zones; // of a table, if they come straight from a file
    bool of_patches;         // its zones are their labels
    ma_node *node;           // until it has run
    tile_writer *writer;
    tile_draft draft;
} ma_output;

struct ma_script {
    const ma_script_settings *settings;
    ma_engine *engine;
    tile_error *error;
    bool located;      // the error has its place, or needs none
    int traced;        // calls that the error lists
    ma_location place; // of the built-in function that is being called

    ma_forest forest;
    ma_module modules[MA_MAX_SCRIPTS];
    int module_count;
    ma_scope bindings, *scope, *scopes;
    ma_activation *activation;
    ma_value *stack;
    size_t top;
    ma_flow flow;
    size_t progress; // where the main script's current statement starts
    long steps;
    int depth;
    size_t stamp;

    struct ma_object *heap;
    size_t heap_bytes, tidy_at;

    ma_graph *graph;   // the engine's, or `scratch` while checking
    size_t round_made; // the graph's nodes at the latest round
    bool checking;
    bool formula; // it is one, and names that it lacks are those of columns
    ma_graph scratch;
    tile_layer stand_in;
    int conditional;   // above 0 where the data decides whether the script gets here
    bool may_continue; // likewise, whether this round was cut short
    bool undecided;    // a function gave up for want of the data
    size_t guesses;    // values that a plan had to do without

    bool grid_changed; // by an input that covers less than those before it
    tile_buffer inputs, outputs, lines;
    size_t input_count, output_count, outputs_done, outputs_expected, line_count;
};

// heap.c
void ma_heap_tidy(ma_script *script);
void ma_heap_clear(ma_script *script);
tile_status ma_make_range(ma_script *script, double first, double step, size_t count,
                          ma_value *range);
tile_status ma_push(ma_script *script, ma_value value);
// Replaces the values from `base` up with a list of them.
tile_status ma_gather(ma_script *script, size_t base);
typedef void ma_value_visitor(ma_value value, void *context);
// Shows every value in use, but not what is inside lists.
void ma_visit_values(ma_script *script, ma_value_visitor *visit, void *context);

static inline ma_value *ma_top(const ma_script *script)
{
    return &script->stack[script->top - 1];
}

// scope.c
void ma_scope_open(ma_script *script, ma_scope *scope, ma_scope *outer);
// Scopes close in the reverse order of their opening.
void ma_scope_close(ma_script *script, ma_scope *scope);
ma_variable *ma_scope_find(const ma_scope *scope, const ma_symbol *symbol);
ma_variable *ma_lookup(const ma_script *script, const ma_symbol *symbol);
tile_status ma_scope_set(ma_script *script, ma_scope *scope, ma_symbol *symbol, ma_value value);
// To a name, or to a list of targets. The value must be on the stack.
tile_status ma_assign(ma_script *script, const ma_syntax *target, ma_value value);
const ma_function *ma_builtin(const ma_script *script, ma_symbol *symbol);
tile_status ma_undefined(ma_script *script, ma_symbol *symbol, bool called);
// Whether one name could be a misspelling of the other.
bool ma_resembles(const char *a, const char *b);
// After the check: finds calls of unknown functions in the parts that it did not reach.
tile_status ma_check_unreached(ma_script *script);

// expression.c
// Pushes the value.
tile_status ma_evaluate(ma_script *script, const ma_syntax *node);
tile_status ma_decide(ma_script *script, const ma_syntax *condition, ma_answer *answer);
tile_status ma_spend(ma_script *script, size_t steps);
// Counts a step and a level of nesting, which ma_leave undoes while giving an error its place.
tile_status ma_enter(ma_script *script);
tile_status ma_leave(ma_script *script, ma_location place, tile_status status);
tile_status ma_locate(ma_script *script, ma_location place, tile_status status);

// operators.c
ma_node *ma_node_of(ma_script *script, ma_value value);
tile_status ma_value_of(ma_script *script, ma_node *node, ma_value *value);
// Replaces the operands on the stack with the result.
tile_status ma_operate(ma_script *script, ma_op op, const char *sign);
tile_status ma_refuse_null_comparison(ma_script *script);

// items.c
tile_status ma_index(ma_script *script, size_t base);
// These replace a list and two ends, or a value and a list, with the result. `op` is MA_EQUAL for
// `in` and MA_UNEQUAL for `not in`.
tile_status ma_slice(ma_script *script);
tile_status ma_look_among(ma_script *script, ma_op op);
// These overwrite the first of two operands.
tile_status ma_join_lists(ma_script *script, ma_value *lists);
tile_status ma_repeat_list(ma_script *script, ma_value *operands);

// call.c
const ma_parameter *ma_parameter_called(const ma_function *function, const char *keyword);
// NULL unless the callee names a built-in function.
const ma_function *ma_builtin_called(const ma_script *script, const ma_syntax *callee);
tile_status ma_evaluate_call(ma_script *script, const ma_syntax *node);

// statement.c
tile_status ma_execute(ma_script *script, const ma_syntax *statements);

// script.c
tile_status ma_import(ma_script *script, const ma_syntax *node);

// formula.c
// Pushes what a name stands for in the row at hand.
tile_status ma_formula_name(ma_script *script, const ma_symbol *symbol);
// Whether a formula may call the function. That of a routine must look at one cell alone.
bool ma_formula_allows(const ma_script *script, const ma_function *function);

// branches.c
ma_value ma_either(ma_value a, ma_value b);
void ma_return(ma_script *script, ma_value value);
tile_status ma_check_branches(ma_script *script, const ma_syntax *node);
tile_status ma_check_loop(ma_script *script, const ma_syntax *loop);
// Makes unknown what the statements may assign.
tile_status ma_forget(ma_script *script, const ma_syntax *statements);

// schedule.c
// Runs the graph for the scalar, which may be NULL, and for all that is waiting.
tile_status ma_settle(ma_script *script, ma_node *scalar);
// The number, once the data has decided it; while checking, it may fail as `undecided`.
tile_status ma_force(ma_script *script, ma_value value, double *number);
// Before a round of the loop, or with NULL before a call.
tile_status ma_begin_round(ma_script *script, const ma_syntax *loop);
// Prints the list as a line, as soon as its numbers are known.
tile_status ma_print(ma_script *script, ma_value line);
// Gives a text, as print would show the value.
tile_status ma_show(ma_script *script, ma_value value, ma_value *text);

// inputs.c
tile_status ma_open_input(ma_script *script, const char *path, ma_input *input);
// `band` is nothing, a number from 1 or a name.
tile_status ma_read_band(ma_script *script, const char *path, ma_value band, ma_value *raster);
const tile_grid *ma_script_grid(const ma_script *script);
tile_status ma_remember_input(ma_script *script, const ma_input *input);
// After the check: settles how each layer is read and warped, by how the script uses it.
tile_status ma_prepare_inputs(ma_script *script);

// outputs.c
bool ma_is_output(ma_script *script, const char *path);
tile_status ma_write_raster(ma_script *script, ma_value raster, tile_output output);
tile_status ma_write_table(ma_script *script, ma_node *table, const tile_layer *zones,
                           bool of_patches, const char *path);
// After the check: tries out the outputs.
tile_status ma_prepare_files(ma_script *script);
// Completes the outputs whose nodes have run.
tile_status ma_finish_outputs(ma_script *script);
tile_status ma_publish_outputs(ma_script *script);
void ma_close_files(ma_script *script);
// One spelling for all paths to a file, in the forest's arena.
const char *ma_file_identity(ma_script *script, const char *path);
