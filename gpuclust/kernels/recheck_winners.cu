// Settles each unsure row by the reference keys to its candidates. One thread per row. A row with
// more candidates than room joins the `spilled`.
#include "fours.cuh"
#include "picks.cuh"

extern "C" __global__ void recheck_winners(
    const ROW* __restrict__ rows, const TARGET* __restrict__ targets,
    const double* __restrict__ weights, double p, int d,
    const int* __restrict__ picks, const u64* n_picks,
    int* entries, int* sizes, i64 capacity, int most,
    int* __restrict__ winners, int* __restrict__ spilled, u64* n_spilled) {
    const Picks picked(picks, n_picks, 0);
    const Candidates candidates(entries, sizes, capacity, most, picked.size);
    for (i64 slot = global_thread(); slot < picked.size; slot += (i64)gridDim.x * blockDim.x) {
        const i64 i = picks[slot];
        if (sizes[slot] > candidates.room) {
            spilled[atomicAdd(n_spilled, 1ULL)] = i;
            continue;
        }
        double least = infinity();
        int winner = NONE;
        for (int entry = 0; entry < sizes[slot]; ++entry) {
            const i64 c = candidates.at(slot, entry);
            const double key = gathered_key({weights, p, d}, rows + i * d, targets + c * d);
            if (behind(least, winner, key, c)) least = key, winner = c;
        }
        winners[i] = winner;
    }
}
