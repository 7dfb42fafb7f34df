// XDraw within one tile. A work-group takes an octant, and all cells of a ring at once.
// The definitions and the arithmetic are those of src/mapalg/global/viewshed.c.
#pragma OPENCL FP_CONTRACT OFF

#define STEEPEST 1e25f

typedef struct {
    int corner;
    int ring_step, place_step;
    int first_ring, last_ring, first_place, last_place;
    float ring_fall, place_fall;
} octant;

// The `size` horizons are followed by as many results.
kernel void scan_octants(global const octant *octants, global const float *ground,
                         global float *horizons, int size, float eye, float target)
{
    octant part = octants[get_group_id(0)];
    global float *visible = horizons + size;
    for (int ring = part.first_ring; ring <= part.last_ring; ring++) {
        int start = part.corner + (ring - part.first_ring) * part.ring_step;
        int count = min(ring, part.last_place) - part.first_place + 1;
        float far = ring, share = 1 / far, fall = part.ring_fall * far * far;
        for (int i = get_local_id(0); i < count; i += get_local_size(0)) {
            int cell = start + i * part.place_step, inner = cell - part.ring_step;
            float aside = part.first_place + i;
            float horizon =
                (horizons[inner - part.place_step] * aside + horizons[inner] * (far - aside)) *
                share;
            float height = ground[cell] - eye - (fall + part.place_fall * aside * aside);
            float rise = STEEPEST < height * share ? STEEPEST : height * share;
            visible[cell] = isnan(height)                          ? NAN
                            : (height + target) * share >= horizon ? 1.0f
                                                                   : 0.0f;
            horizons[cell] = rise > horizon ? rise : horizon;
        }
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
}
