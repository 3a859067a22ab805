// Stores the picked rows' fragments and extents, by slot.
#include "fragments.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, 2) halve_rows(
    const ROW* __restrict__ rows, i64 n, int d, const int* __restrict__ picks, const u64* n_picks,
    const double* __restrict__ origin, const double* __restrict__ gain, int n_chunks,
    unsigned* __restrict__ row_halves, float* __restrict__ row_extents) {
    const Picks picked(picks, n_picks, n);
    for (int first = blockIdx.x * TILE_ROWS; first < picked.size; first += gridDim.x * TILE_ROWS) {
        uint4* out = (uint4*)row_halves + stored_at(first, n_chunks);
        ((Extent*)row_extents)[first + threadIdx.x] = halve_own_rows(
            rows, {origin, gain, d}, picked, first, n_chunks, [&](int chunk, const Fragments& x) {
#pragma unroll
                for (int f = 0; f < 4; ++f) out[chunk * CHUNK_WORDS + f * WARP] = x[f];
            });
    }
}
