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

static inline float *address(const ma_stage *stage, const ma_frame *frame,
                             const ma_operand *operand, float *planes, float *registers)
{
    if (operand->place == MA_IN_PLANE)
        return planes + operand->index * frame->stride + operand->rows * frame->pitch +
               operand->columns;
    ptrdiff_t index = operand->index + (operand->place == MA_IN_REGISTER ? stage->scalar_count : 0);
    return registers + index * REGISTER_STRIDE;
}

void ma_cpu_run(const ma_stage *stage, const ma_step *step, const ma_frame *frame, float *planes,
                float *registers, ptrdiff_t first, size_t count)
{
    const ma_loop_table *loops = TILE_DISPATCH(ma_loops);
    for (size_t done = 0; done < count; done += MA_REGISTER_CELLS) {
        float *at = planes + first + done;
        for (const ma_instruction *code = step->code; code < step->code + step->length; code++)
            loops->of[code->op](address(stage, frame, &code->result, at, registers),
                                address(stage, frame, &code->arguments[0], at, registers),
                                address(stage, frame, &code->arguments[1], at, registers),
                                address(stage, frame, &code->arguments[2], at, registers),
                                TILE_MIN(count - done, (size_t)MA_REGISTER_CELLS));
    }
}
