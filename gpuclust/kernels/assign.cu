// The argmin reduction, fused with the clusters' sums: labels each row, and moves the limbs of
// rows that changed cluster. The 16 threads that share a row each track the best two scores of
// their own centres in registers, and recheck only those that the best ceiling leaves in.
#include "tile.cuh"

struct Best {
    float score, second;
    int centre;

    DEVICE void take(float candidate, int c) {
        second = fminf(second, fmaxf(candidate, score));
        if (candidate < score) score = candidate, centre = c;
    }
};

// The votes of the 16 threads that share this thread's rows.
DEVICE unsigned team_ballot(bool vote) {
    return __ballot_sync(ALL_LANES, vote) >> (threadIdx.x & SIDE) & 0xffffu;
}

// Ranks, by reference keys, this thread's best centre or else all of its centres.
DEVICE int recheck(const Tile& tile, i64 i, int centre, bool best_in, bool second_in) {
    double least = infinity();
    int label = 0x7fffffff;
    const i64 stop = second_in ? tile.m : best_in ? centre + 1 : 0;
    for (i64 c = second_in ? tile.target(0) : centre; c < stop;) {
        const double key = tile.key(i, c);
        if (behind(least, label, key, c)) least = key, label = c;
        c += (c + 1) % OWN_TARGETS ? 1 : TILE_TARGETS - OWN_TARGETS + 1;
    }
    for (int step = SIDE / 2; step > 0; step /= 2) {
        const double key = __shfl_xor_sync(ALL_LANES, least, step);
        const int c = __shfl_xor_sync(ALL_LANES, label, step);
        if (behind(least, label, key, c)) least = key, label = c;
    }
    return label;
}

DEVICE int settle(const Tile& tile, int a, i64 i, Best best) {
    float limit = float_infinity();
    if (best.centre < tile.m) limit = fminf(limit, tile.ceiling(a, best.centre, best.score));
    for (int step = SIDE / 2; step > 0; step /= 2) {
        limit = fminf(limit, __shfl_xor_sync(ALL_LANES, limit, step));
    }
    const bool best_in = !(best.score > limit), second_in = !(best.second > limit);
    const unsigned bests = team_ballot(best_in), seconds = team_ballot(second_in);
    const bool sure = __popc(bests) == 1 && seconds == 0;
    const int label = __shfl_sync(ALL_LANES, best.centre, (threadIdx.x & SIDE) + __ffs(bests) - 1);
    if (__all_sync(ALL_LANES, sure)) return label;
    const int rechecked = recheck(tile, i, best.centre, best_in && !sure, second_in);
    return sure ? label : rechecked;
}

// The team spreads over the columns of weight x [row, 1]; backends/protocol.py defines the limbs.
DEVICE void move_limbs(
    const ROW* row, int d, double weight, const double* scales, double radix, i64* to, i64* from) {
    for (int j = threadIdx.x % SIDE; j <= d; j += SIDE) {
        const double scaled = __dmul_rn(j < d ? widened(row[j]) : 1.0, scales[j]);
        const double product = __dmul_rn(scaled, weight), whole = rint(product);
        const double rest = __dadd_rn(__dsub_rn(product, whole), __fma_rn(scaled, weight, -product));
        const i64 high = __double2ll_rn(whole), low = __double2ll_rn(__dmul_rn(rest, radix));
        add_to(to + j, high), add_to(to + d + 1 + j, low);
        if (from) add_to(from + j, -high), add_to(from + d + 1 + j, -low);
    }
}

extern "C" __global__ void __launch_bounds__(THREADS) assign(
    const ROW* __restrict__ rows, i64 n, const TARGET* __restrict__ targets, i64 m,
    const double* __restrict__ weights, double p, int d,
    const double* __restrict__ origin, const double* __restrict__ gain, float epsilon, float floor,
    const float* __restrict__ doubled, const float* __restrict__ norms,
    const float* __restrict__ starts,
    const double* __restrict__ row_weights, const double* __restrict__ scales, double radix,
    int copies,  // of the sums, so that blocks seldom add to the same address
    int* labels, i64* sums, i64* moved) {
    __shared__ Staging staging;
    Tile tile{staging, rows, n, targets, m, {weights, p, d},
              {origin, gain, epsilon, floor, doubled, norms, starts}};
    Best best[OWN_ROWS];
#pragma unroll
    for (int a = 0; a < OWN_ROWS; ++a) best[a] = {float_infinity(), float_infinity(), tile.target(0)};
    for (i64 first = 0; first < m; first += TILE_TARGETS) {
        Value scores[OWN_ROWS][OWN_TARGETS];
        tile.compute(first, scores);
#pragma unroll
        for (int pair = 0; pair < OWN_ROWS * OWN_TARGETS; ++pair) {
            const int a = pair / OWN_TARGETS, b = pair % OWN_TARGETS;
            const i64 c = first + tile.target(b);
            if (c < m) best[a].take((float)scores[a][b], c);
        }
    }
    const i64 line = 2 * ((i64)d + 1);
    int n_moved = 0;
#pragma unroll
    for (int a = 0; a < OWN_ROWS; ++a) {
        const i64 i = tile.first_row() + tile.row(a);
        const bool leads = threadIdx.x % SIDE == 0;  // one thread reads and writes the label
        const int previous = __shfl_sync(ALL_LANES, leads && i < n ? labels[i] : NONE, 0, SIDE);
        const int label = settle(tile, a, min(i, n - 1), best[a]);
        if (i >= n || label == previous) continue;
        if (leads) labels[i] = label, ++n_moved;
        if (!sums) continue;
        i64* copy = sums + blockIdx.x % copies * m * line;
        move_limbs(rows + i * d, d, row_weights ? row_weights[i] : 1.0, scales, radix,
                   copy + label * line, previous == NONE ? nullptr : copy + previous * line);
    }
    n_moved += __shfl_xor_sync(ALL_LANES, n_moved, SIDE);
    if (threadIdx.x % WARP == 0) add_to(moved, n_moved);
}
