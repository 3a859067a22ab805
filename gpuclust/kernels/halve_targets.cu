// Rounds targets to fp16, in `order`, into the tiles that sweep.cuh copies: (tile, chunk, target,
// lane). A quad takes a target. The last tile is filled up with targets that never win.
#include "halves.cuh"

extern "C" __global__ void halve_targets(
    const TARGET* __restrict__ targets, i64 m, int d, const int* __restrict__ order,
    const double* __restrict__ origin, const double* __restrict__ gain, double epsilon,
    int n_chunks, i64 n_places, unsigned* __restrict__ halves, float* __restrict__ starts,
    float* __restrict__ extents, unsigned* peak) {
    const i64 place = global_thread() / QUAD, t = min(place, m - 1);
    if (place >= n_places) return;  // whole warps, since tiles are multiples of 8
    const TARGET* point = targets + (order ? order[t] : t) * d;
    Extent extent{};
    for (int chunk = 0; chunk < n_chunks; ++chunk) {
        const uint4 h = Frame{origin, gain, d}.halved(point, chunk, extent);
        const i64 line =
            (place / TILE_TARGETS * n_chunks + chunk) * TILE_TARGETS + place % TILE_TARGETS;
        constexpr unsigned SIGNS = 0x80008000u;
        ((uint4*)halves)[line * QUAD + threadIdx.x % QUAD] = {
            h.x ^ SIGNS, h.y ^ SIGNS, h.z ^ SIGNS, h.w ^ SIGNS};
    }
    for (int step = 1; step < QUAD; step *= 2) extent.merge(extent, step);
    if (threadIdx.x % QUAD) return;
    const float start = STEP == PRODUCTS ? 0.0f : (float)(0.5 * (1.0 - epsilon) * extent.norm);
    starts[place] = place < m ? start : 0x1p100f;
    ((Extent*)extents)[place] = extent;
    // Floats that are not negative are ordered as their bits are.
    const unsigned norm = __float_as_uint(extent.norm), error = __float_as_uint(extent.error);
    if (norm > peak[0]) atomicMax(peak, norm);
    if (error > peak[1]) atomicMax(peak + 1, error);
}
