// Times a device: each work-item does 8 * ROUNDS multiply-adds, in chains that can overlap.
__kernel void trial(__global float *results, float factor)
{
    float8 sums = (float8)(1, 2, 3, 4, 5, 6, 7, 8) + (float)(get_global_id(0) % 64);
    for (int i = 0; i < ROUNDS; i++)
        sums = mad(sums, (float8)(factor), (float8)(1));
    results[get_global_id(0)] = dot(sums.lo + sums.hi, (float4)(1));
}
