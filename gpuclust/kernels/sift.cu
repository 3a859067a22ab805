// The filter reduction on tensor cores: lists, for each row from halve_rows.cu, the places of the
// targets whose scaled key may be at or under its ceiling. A ceiling of -infinity asks for none.
// Where rows are too few to fill the grid, several blocks share them and divide the targets.
#include "sweep.cuh"

struct Lister {
    Candidates candidates;
    int first, m;
    const int* row_groups;
    const int* target_groups;

    // Returns whether the row still has room.
    DEVICE bool add(int slot, int place, unsigned hits) const {
        for (; hits; hits &= hits - 1) {
            const int t = place + Scores::offset(__ffs(hits) - 1);
            if (t >= m || (row_groups && row_groups[slot] == target_groups[t])) continue;
            const int entry = atomicAdd(candidates.sizes + slot, 1);
            if (entry >= candidates.room) return false;
            candidates.at(slot, entry) = t;
        }
        return true;
    }

    // A row that runs out of room is left to the plain path, and its limit is closed.
    DEVICE void take(int place, const Scores& scores, float (&limits)[OWN_ROWS]) const {
        bool all_out = true;
#pragma unroll
        for (int pair = 0; pair < OWN_ROWS * OWN_TARGETS; ++pair) {
            all_out &= scores.of(pair % OWN_ROWS, pair / OWN_ROWS) > limits[pair % OWN_ROWS];
        }
        if (all_out) return;
        unsigned hits[OWN_ROWS] = {};
#pragma unroll
        for (int pair = 0; pair < OWN_ROWS * OWN_TARGETS; ++pair) {
            const int a = pair % OWN_ROWS, b = pair / OWN_ROWS;
            hits[a] |= (unsigned)!(scores.of(a, b) > limits[a]) << b;
        }
#pragma unroll 1  // or each row's addresses would be kept in registers all along
        for (int a = 0; a < OWN_ROWS; ++a) {
            const unsigned own = a < 2 ? (a ? hits[1] : hits[0]) : a == 2 ? hits[2] : hits[3];
            if (add(first + own_row(a), place, own)) continue;
#pragma unroll
            for (int e = 0; e < OWN_ROWS; ++e) limits[e] = e == a ? -float_infinity() : limits[e];
        }
    }
};

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_AT_ONCE) sift(
    i64 n, const u64* n_picks, double epsilon, double floor,
    int n_chunks, const unsigned* __restrict__ row_halves, const float* __restrict__ row_extents,
    const unsigned* __restrict__ halves, const float* __restrict__ starts,
    const unsigned* __restrict__ peak, int m, int first_tile, int n_tiles,
    const double* __restrict__ ceilings,
    const int* __restrict__ row_groups, const int* __restrict__ target_groups,  // by slot and place
    int* entries, int* sizes, i64 capacity, int most) {
    __shared__ Stage stages[2];
    Sweep sweep{stages, (const uint4*)halves, starts, n_chunks};
    for (unsigned job = blockIdx.x;; job += gridDim.x) {
        // Worked out again for each job, since no registers are free to keep these.
        const Picks picked(nullptr, n_picks, n);
        const unsigned row_tiles = (picked.size + TILE_ROWS - 1) / TILE_ROWS;
        const unsigned slices = max(1u, min(gridDim.x / max(row_tiles, 1u), (unsigned)n_tiles));
        if (job >= row_tiles * slices) return;
        const Candidates candidates(entries, sizes, capacity, most, picked.size);
        const int first = job / slices * TILE_ROWS, slot = first + own_row(answered());
        const unsigned slice = job % slices, span = n_tiles / slices, longer = n_tiles % slices;
        const int from = first_tile + slice * span + min(slice, longer);
        const int stop = from + span + (slice < longer);
        sweep.fetch(from, 0);
        sweep.read_rows(row_halves, first, from);
        const Extent extent = ((const Extent*)row_extents)[first + threadIdx.x];
        const double ceiling = slot < picked.size ? ceilings[slot] : -infinity();
        const Bounds bounds{epsilon, floor, extent, *(const Extent*)peak};
        const float limit = ceiling == -infinity() ? -float_infinity() : bounds.limit(ceiling);
        float limits[OWN_ROWS];
#pragma unroll
        for (int a = 0; a < OWN_ROWS; ++a) limits[a] = __shfl_sync(ALL_LANES, limit, a, QUAD);

        const Lister lister{candidates, first, m, row_groups, target_groups};
        sweep.run(from, stop, [&](int place, const Scores& scores) {
            lister.take(place, scores, limits);
        });
    }
}
