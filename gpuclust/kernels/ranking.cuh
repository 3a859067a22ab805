// The two lowest scores of a row, and the margin that they prove.
#include "metric.cuh"

struct Best {
    float score, second;
    int centre;

    DEVICE void take(float candidate, int c) {
        second = fminf(second, fmaxf(candidate, score));
        centre = candidate < score ? c : centre;
        score = fminf(score, candidate);
    }

    DEVICE void merge(Best other, int step) {
        second = fminf(second, __shfl_xor_sync(ALL_LANES, other.second, step));
        const float candidate = __shfl_xor_sync(ALL_LANES, other.score, step);
        take(candidate, __shfl_xor_sync(ALL_LANES, other.centre, step));
    }
};

// At least how much farther the runner-up is than the winner, from bounds on their scaled keys.
// A float32 score may have overflowed or been flushed.
DEVICE double margin(double upper, double lower, double unscale, double triangle) {
    if (triangle == 0.0) return 0.0;
    const double most = __dmul_rn(upper + 0x1p-126, unscale) + KEY_FLOOR;
    const double least = __dmul_rn(fmin(lower, 0x1p127) - 0x1p-126, unscale) - KEY_FLOOR;
    return __dmul_rn(root(fmax(least, 0.0), triangle), 1.0 - BOUND_SLACK) -
           __dmul_rn(root(most, triangle), 1.0 + BOUND_SLACK);
}
