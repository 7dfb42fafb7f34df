// Runs three-address code a register's length at a time, so that values stay in the L1 cache.
#include "mapalg/cpu/loops.h"
#include "tiling/cells.h"

// A spare cache line apart, registers do not compete for the same cache sets.
enum {
    REGISTER_STRIDE = MA_REGISTER_CELLS + MA_SLACK
};

size_t ma_cpu_register_cells(const ma_stage *stage)
{
    return (size_t)(stage->scalar_count + stage->register_count) * REGISTER_STRIDE;
}

void ma_cpu_prepare(const ma_stage *stage, float *registers)
{
    for (ptrdiff_t i = 0; i < stage->scalar_count; i++)
        TILE_DISPATCH(tile_loops)
            ->fill(registers + i * REGISTER_STRIDE, MA_REGISTER_CELLS, stage->scalars[i]);
}

typedef struct {
    const ma_frame *frame;
    float *planes; // at the first cell of the run
    float *scalars, *registers;
    size_t count;
} run;

static inline float *address(const run *cells, const ma_operand *operand)
{
    if (operand->place == MA_IN_PLANE)
        return cells->planes + operand->index * cells->frame->stride +
               operand->rows * cells->frame->pitch + operand->columns;
    return (operand->place == MA_IN_REGISTER ? cells->registers : cells->scalars) +
           (ptrdiff_t)operand->index * REGISTER_STRIDE;
}

// Returns how many instructions from `code` on it has run as one loop, which may be none.
static int run_chain(const run *cells, const ma_instruction *code, const ma_instruction *end)
{
    int length = 2;
    while (length < MA_LONG_CHAIN && code + length - 1 < end && code[length - 1].continues)
        length++;
    if (length < MA_SHORT_CHAIN)
        return 0;
    length = length == MA_LONG_CHAIN ? MA_LONG_CHAIN : MA_SHORT_CHAIN;
    float *result = address(cells, &code[length - 2].result);
    const float *terms[MA_LONG_CHAIN];
    for (int i = 0; i < length; i++) {
        terms[i] = address(cells, i == 0 ? &code->arguments[0] : &code[i - 1].arguments[1]);
        if (terms[i] == result)
            return 0;
    }
    return TILE_DISPATCH(ma_chain)(code->op, result, terms, length, cells->count) ? length - 1 : 0;
}

void ma_cpu_run(const ma_stage *stage, const ma_step *step, const ma_frame *frame, float *planes,
                float *registers, ptrdiff_t first, size_t count)
{
    const ma_loop_table *loops = TILE_DISPATCH(ma_loops);
    const ma_instruction *end = step->code + step->length;
    for (size_t done = 0; done < count; done += MA_REGISTER_CELLS) {
        run cells = {frame, planes + first + done, registers,
                     registers + (ptrdiff_t)stage->scalar_count * REGISTER_STRIDE,
                     TILE_MIN(count - done, (size_t)MA_REGISTER_CELLS)};
        for (const ma_instruction *code = step->code; code < end;) {
            int chained = ma_op_chains(code->op) ? run_chain(&cells, code, end) : 0;
            if (chained == 0)
                loops->of[code->op](address(&cells, &code->result),
                                    address(&cells, &code->arguments[0]),
                                    address(&cells, &code->arguments[1]),
                                    address(&cells, &code->arguments[2]), cells.count);
            code += TILE_MAX(chained, 1);
        }
    }
}
