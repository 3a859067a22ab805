// The argmin reduction on tensor cores. A row whose runner-up the bounds rule out has its winner
// and a margin. Any other joins the `unsure`, with a key that its nearest centre cannot exceed.
#include "ranking.cuh"
#include "sweep.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_AT_ONCE + (CHUNKS == 1)) rank(
    const ROW* __restrict__ rows, i64 n, int d, const int* __restrict__ picks, const u64* n_picks,
    const double* __restrict__ origin, const double* __restrict__ gain, double epsilon,
    double floor, int n_chunks,
    const unsigned* __restrict__ row_halves, const float* __restrict__ row_extents,
    const unsigned* __restrict__ halves, const float* __restrict__ starts,
    const float* __restrict__ extents, const unsigned* __restrict__ peak, int n_tiles,
    double unscale, int* __restrict__ winners, double* __restrict__ margins,
    int* __restrict__ unsure, u64* n_unsure, double* __restrict__ ceilings,
    int* __restrict__ sizes) {
    __shared__ Stage stages[2];
    const Picks picked(picks, n_picks, n);
    const int first = blockIdx.x * TILE_ROWS;
    if (first >= picked.size) return;
    Sweep sweep{stages, (const uint4*)halves, starts, n_chunks};
    sweep.fetch(0, 0);
    __shared__ Extent kept[THREADS];  // out of the way, while every register is needed
    if (WIDE) sweep.read_rows(row_halves, first, 0);
    kept[threadIdx.x] = WIDE ? ((const Extent*)row_extents)[first + threadIdx.x]
                             : sweep.round_rows(rows, {origin, gain, d}, picked, first);
    Best bests[OWN_ROWS];
#pragma unroll
    for (int a = 0; a < OWN_ROWS; ++a) bests[a] = {float_infinity(), float_infinity(), 0};
    sweep.run(0, n_tiles, [&](int place, const Scores& scores) {
#pragma unroll
        for (int pair = 0; pair < OWN_ROWS * OWN_TARGETS; ++pair) {
            const int a = pair % OWN_ROWS, b = pair / OWN_ROWS;
            bests[a].take(scores.of(a, b), place + Scores::offset(b));
        }
    });

    const Best best = merged_over_quad(bests[0], bests[1], bests[2], bests[3]);
    const Bounds bounds{epsilon, floor, kept[threadIdx.x], *(const Extent*)peak};
    const double upper = bounds.ceiling(best.score, ((const Extent*)extents)[best.centre]);
    const double lower = bounds.least(best.second);
    const Picks again(picks, n_picks, n);  // read twice, to free a register
    const int slot = first + own_row(answered());
    const bool sure = lower > upper;
    const unsigned doubts = __ballot_sync(ALL_LANES, slot < again.size && !sure);
    const int entry = reserve(n_unsure, __popc(doubts)) + lanes_before(doubts);
    if (slot >= again.size) return;
    const int i = again[slot];
    winners[i] = sure ? best.centre : NONE;
    margins[i] = sure && STEP == SQUARES ? margin(upper, lower, unscale, 2.0) : 0.0;
    if (!sure) unsure[entry] = i, ceilings[entry] = upper, sizes[entry] = 0;
}
