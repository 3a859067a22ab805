// Scores CLEVER's moves. A block takes one move at a time: it finds the tiles that the move can
// reach, adds their rows' changes into a ledger of its own, and appends the ledger's non-zero
// lines to the output, in no particular order.
#include "layout.cuh"

struct Move {
    const int* slots;
    const int* points;
    int n_edits;

    DEVICE bool edits(int slot) const {
        bool found = slot == NONE;
        for (int e = 0; e < n_edits; ++e) found |= slots[e] == slot;
        return found;
    }
};

struct Scene {
    const ROW* points;
    const int* chosen;
    int k;
    Metric metric;

    // The key from a pivot to the nearest point that comes or goes.
    DEVICE double cell_key(const Move& move, const ROW* pivots, int cell) const {
        double least = infinity();
        for (int e = 0; e < 2 * move.n_edits; ++e) {
            const int slot = move.slots[e / 2];
            if (slot == NONE) continue;
            const int point = e % 2 ? move.points[e / 2] : slot < k ? chosen[slot] : NONE;
            if (point != NONE) least = fmin(least, tiled_key(metric, pivots, cell, points, point));
        }
        return least;
    }

    // The slot that a row has after the move. `slot` and `key` are of the nearer of its two
    // representatives that the move leaves alone; if it leaves neither, all are searched.
    DEVICE int destination(const Move& move, const ROW* tiles, i64 row, int slot, double key) const {
        if (move.edits(slot)) {
            key = infinity(), slot = NONE;
            for (int other = 0; other < k; ++other) {
                if (move.edits(other)) continue;
                const double candidate = tiled_key(metric, tiles, row, points, chosen[other]);
                if (candidate < key) key = candidate, slot = other;
            }
        }
        int holder = slot == NONE ? NONE : chosen[slot];
        for (int e = 0; e < move.n_edits; ++e) {
            const int point = move.points[e];
            if (move.slots[e] == NONE || point == NONE) continue;
            const double candidate = tiled_key(metric, tiles, row, points, point);
            if (behind(key, holder, candidate, point)) {
                key = candidate, holder = point, slot = move.slots[e];
            }
        }
        return slot;
    }
};

extern "C" __global__ void __launch_bounds__(256) score_moves(
    const ROW* __restrict__ tiles, i64 n_tiles, const int* __restrict__ cells,
    const ROW* __restrict__ pivots, int n_cells,
    const int* __restrict__ bins, const i64* __restrict__ values, int n_bins, int n_values,
    const ROW* __restrict__ points, const int* __restrict__ chosen, int k,
    const double* __restrict__ weights, double p, int d,
    const int* __restrict__ slots, const double* __restrict__ keys, const double* __restrict__ reach,
    const int* __restrict__ move_slots, const int* __restrict__ move_points, int n_moves, int n_edits,
    i64* ledgers,  // zero before and after
    i64 room, u64* size,  // counts on past `room`, so that the host can ask again with enough
    i64* __restrict__ places,  // move x (k + n_edits) + slot
    i64* __restrict__ deltas) {
    __shared__ double cell_keys[MAX_CELLS];
    const Scene scene{points, chosen, k, {weights, p, d}};
    const Statistics statistics{bins, values, n_bins, n_values};
    const int lane = threadIdx.x % WARP, n_warps = blockDim.x / WARP, warp = threadIdx.x / WARP;
    const int n_slots = k + n_edits, width = statistics.width();
    i64* ledger = ledgers + (i64)blockIdx.x * n_slots * width;

    for (i64 index = blockIdx.x; index < n_moves; index += gridDim.x) {
        const Move move{move_slots + index * n_edits, move_points + index * n_edits, n_edits};
        for (int cell = threadIdx.x; cell < n_cells; cell += blockDim.x) {
            cell_keys[cell] = scene.cell_key(move, pivots, cell);
        }
        __syncthreads();  // cells measured

        // Neighbouring tiles are reached together, so they are dealt to different warps.
        for (i64 first = warp; first < n_tiles; first += n_warps * WARP) {
            const i64 tested = first + lane * n_warps;
            const bool reached = tested < n_tiles && cell_keys[cells[tested]] <= reach[tested];
            for (unsigned todo = __ballot_sync(ALL_LANES, reached); todo; todo &= todo - 1) {
                const i64 row = (first + (__ffs(todo) - 1) * n_warps) * WARP + lane;
                const int before = slots[row];
                const i64 kept = move.edits(before) ? n_tiles * WARP + row : row;
                const int after = scene.destination(move, tiles, row, slots[kept], keys[kept]);
                if (after == before || bins[row] == NONE) continue;
                statistics.count(row, ledger, before, -1);
                statistics.count(row, ledger, after, 1);
            }
        }
        __syncthreads();  // rows counted

        for (int slot = threadIdx.x; slot < n_slots; slot += blockDim.x) {
            volatile i64* line = ledger + (i64)slot * width;  // written by atomics, not through L1
            i64 any_bits = 0;
            for (int column = 0; column < width; ++column) any_bits |= line[column];
            if (!any_bits) continue;
            const i64 entry = atomicAdd(size, 1ULL);
            if (entry < room) places[entry] = index * n_slots + slot;
            for (int column = 0; column < width; ++column) {
                if (entry < room) deltas[entry * width + column] = line[column];
                line[column] = 0;
            }
        }
    }
}
