// The tables of built-in functions.
#include "mapalg/language/function.h"

extern const ma_function ma_global_functions[], ma_basic_functions[], ma_list_functions[],
    ma_local_functions[], ma_spatial_functions[];

const ma_function *const ma_function_tables[] = {ma_basic_functions,  ma_list_functions,
                                                 ma_local_functions,  ma_spatial_functions,
                                                 ma_global_functions, NULL};
