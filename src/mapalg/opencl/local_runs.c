// Finds the planes that enter and leave each run of Local steps, and moves them.
#include "mapalg/opencl/local_runs.h"

#include <string.h>

static bool has_plane(const int *planes, int count, int plane)
{
    for (int i = 0; i < count; i++)
        if (planes[i] == plane)
            return true;
    return false;
}

// Whether a step from `first` up to `end` reads the plane before one uses it for something else.
static bool is_read(const ma_step *first, const ma_step *end, int plane)
{
    for (const ma_step *step = first; step < end; step++) {
        if (has_plane(step->reads, step->read_count, plane))
            return true;
        if (has_plane(step->writes, step->write_count, plane))
            return false;
    }
    return false;
}

// The last step from `first` up to `end` that writes the plane, or NULL.
static const ma_step *last_writer(const ma_step *first, const ma_step *end, int plane)
{
    for (const ma_step *step = end; step > first; step--)
        if (has_plane(step[-1].writes, step[-1].write_count, plane))
            return step - 1;
    return NULL;
}

static void list_planes(ma_local_run *run, const ma_stage *stage)
{
    const ma_step *end = run->last + 1;
    for (int plane = 0; plane < stage->plane_count; plane++) {
        const ma_step *before = last_writer(stage->steps, run->first, plane);
        if (before && is_read(run->first, end, plane))
            run->inputs[run->input_count++] = (ma_moved_plane){plane, before->margin};
        const ma_step *within = last_writer(run->first, end, plane);
        if (within && is_read(end, stage->steps + stage->step_count, plane))
            run->outputs[run->output_count++] = (ma_moved_plane){plane, within->margin};
    }
}

tile_status ma_local_runs_prepare(ma_local_runs *runs, const ma_stage *stage, ma_hybrid *hybrid,
                                  tile_arena *arena, tile_error *error)
{
    runs->by_step = TILE_NEW(arena, ma_local_run, stage->step_count);
    runs->programs = TILE_NEW(arena, ma_program, MA_MAX_DEVICES);
    for (int i = 0; i < stage->step_count && !arena->failed; i++) {
        if (stage->steps[i].kind != MA_STEP_LOCAL)
            continue;
        ma_local_run *run = &runs->by_step[i];
        run->first = &stage->steps[i];
        while (i + 1 < stage->step_count && stage->steps[i + 1].kind == MA_STEP_LOCAL)
            i++;
        run->last = &stage->steps[i];
        run->inputs = TILE_NEW(arena, ma_moved_plane, stage->plane_count);
        run->outputs = TILE_NEW(arena, ma_moved_plane, stage->plane_count);
        run->paces = ma_hybrid_paces(hybrid, arena);
        if (!arena->failed)
            list_planes(run, stage);
    }
    if (arena->failed)
        return tile_no_memory(error);
    ma_device *devices[MA_MAX_DEVICES];
    for (int i = 0, count = ma_hybrid_local_devices(hybrid, devices); i < count; i++) {
        ma_program *program = &runs->programs[ma_device_number(devices[i])];
        tile_error cause;
        if (ma_program_build(program, stage, devices[i], arena, &cause) != TILE_OK)
            ma_hybrid_retire(hybrid, devices[i], &cause);
    }
    return TILE_OK;
}

void ma_local_runs_free(ma_local_runs *runs)
{
    for (int i = 0; runs->programs && i < MA_MAX_DEVICES; i++)
        ma_table_free(runs->programs[i].scalars);
}

tile_status ma_local_run_launch(const ma_local_runs *runs, const ma_local_run *run,
                                const ma_frame *frame, float *planes, ma_lane *lane, size_t chunk,
                                tile_error *error)
{
    const ma_program *program = &runs->programs[ma_lane_number(lane)];
    const ma_stage *stage = program->stage;
    ma_buffer *twin;
    TILE_TRY(ma_lane_buffer(lane, MA_BUFFER_PLANES, ma_stage_plane_cells(stage) * sizeof(float),
                            &twin, error));
    char *host = (char *)(planes - frame->guard);
    for (const ma_moved_plane *in = run->inputs; in < run->inputs + run->input_count; in++) {
        ma_bytes rows = ma_frame_bytes(frame, stage->halo, in->plane, in->margin);
        TILE_TRY(
            ma_lane_upload(lane, &(ma_buffer){twin->memory, host}, rows.offset, rows.size, error));
    }
    for (const ma_step *step = run->first; step <= run->last; step++)
        TILE_TRY(ma_program_run(program, step, frame, lane, twin, chunk, error));
    // An output may take the plane of an input, so all must have arrived before one is handed over.
    const ma_moved_plane *end = run->outputs + run->output_count;
    for (const ma_moved_plane *out = run->outputs; out < end; out++) {
        ma_bytes rows = ma_frame_bytes(frame, stage->halo, out->plane, out->margin);
        TILE_TRY(ma_lane_download(lane, twin, rows.offset, rows.size, error));
    }
    for (const ma_moved_plane *out = run->outputs; out < end; out++) {
        ma_bytes rows = ma_frame_bytes(frame, stage->halo, out->plane, out->margin);
        memcpy(host + rows.offset, (char *)twin->host + rows.offset, rows.size);
    }
    return TILE_OK;
}
