// Takes the centres' drift from each row's margin, and lists the rows that have none left
// (Hamerly's bound). A warp takes ROUNDS x 32 rows, so that it adds to the list's size only once.
#include "picks.cuh"

extern "C" __global__ void unsettled(
    const int* __restrict__ labels, double* __restrict__ margins, i64 n,
    const double* __restrict__ drift, int* __restrict__ picks, u64* n_picks) {
    const i64 first = global_thread() / WARP * WARP * ROUNDS + threadIdx.x % WARP;
    double left[ROUNDS];
#pragma unroll
    for (int round = 0; round < ROUNDS; ++round) {
        const i64 i = min(first + round * WARP, n - 1);
        left[round] = labels[i] == NONE ? 0.0 : margins[i] - drift[labels[i]];
    }
    unsigned votes[ROUNDS];
    int count = 0;
#pragma unroll
    for (int round = 0; round < ROUNDS; ++round) {
        const i64 i = first + round * WARP;
        votes[round] = __ballot_sync(ALL_LANES, i < n && !(left[round] > 0.0));
        if (i < n) margins[i] = left[round];
        count += __popc(votes[round]);
    }
    i64 slot = reserve(n_picks, count);
#pragma unroll
    for (int round = 0; round < ROUNDS; ++round) {
        if (votes[round] >> threadIdx.x % WARP & 1) {
            picks[slot + lanes_before(votes[round])] = first + round * WARP;
        }
        slot += __popc(votes[round]);
    }
}
