// Finds each row's two nearest representatives, each tile's reach, and the clusters' statistics.
#include "layout.cuh"

extern "C" __global__ void survey(
    const ROW* __restrict__ tiles, i64 n_tiles, const double* __restrict__ radii,
    const int* __restrict__ bins, const i64* __restrict__ values, int n_bins, int n_values,
    const ROW* __restrict__ points, const int* __restrict__ chosen, int k,
    const double* __restrict__ weights, double p, int d, double triangle,
    int* __restrict__ slots, double* __restrict__ keys, double* __restrict__ reach, i64* table) {
    const i64 row = global_thread(), n = n_tiles * WARP;
    if (row >= n) return;
    double key1 = infinity(), key2 = infinity();
    int slot1 = NONE, slot2 = NONE;
    for (int slot = 0; slot < k; ++slot) {
        const double key = tiled_key({weights, p, d}, tiles, row, points, chosen[slot]);
        if (key < key1) key2 = key1, slot2 = slot1, key1 = key, slot1 = slot;
        else if (key < key2) key2 = key, slot2 = slot;
    }
    slots[row] = slot1, slots[n + row] = slot2;
    keys[row] = key1, keys[n + row] = key2;
    if (bins[row] != NONE) Statistics{bins, values, n_bins, n_values}.count(row, table, slot1, 1);

    double farthest = key1;
    for (int step = WARP / 2; step > 0; step /= 2) {
        farthest = fmax(farthest, __shfl_xor_sync(ALL_LANES, farthest, step));
    }
    if (row % WARP != 0) return;
    // A point wins a row only if it is within radius + the row's own distance of the pivot.
    const double length =
        root(radii[row / WARP] + KEY_FLOOR, triangle) + root(farthest + KEY_FLOOR, triangle);
    reach[row / WARP] = triangle == 0.0 ? infinity() : pow(length * (1.0 + BOUND_SLACK), triangle);
}
