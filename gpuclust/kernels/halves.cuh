// The fp16 screen: how a point is rounded, and what a score then proves about a scaled key.
// docs/exactness.md has the proof. A chunk is 32 features, of which each lane of a quad takes 8.
// Their order is free, since rows and targets share it.
#include "fours.cuh"
#include "instructions.cuh"

constexpr int QUAD = 4, CHUNK = 32;
constexpr float LARGEST_HALF = 65504.0f, LEAST_HALF = 0x1p-14f;

// The squared lengths of a rounded point, and of what the rounding changed.
struct alignas(8) Extent {
    float norm, error;

    DEVICE void merge(Extent other, int step) {
        norm += __shfl_xor_sync(ALL_LANES, other.norm, step);
        error += __shfl_xor_sync(ALL_LANES, other.error, step);
    }
};

// The nearest normal fp16 value, or zero: PTX does not say what mma does with subnormals.
DEVICE float to_half(float x) {
    const float held = fabsf(x) < LEAST_HALF ? 0.0f : fminf(fmaxf(x, -LARGEST_HALF), LARGEST_HALF);
    return __uint_as_float((__float_as_uint(held) + 0x1000u) & 0xffffe000u);
}

struct Frame {
    const double* origin;
    const double* gain;
    int d;

    template <class T>
    DEVICE uint4 halved(const T* point, int chunk, Extent& extent) const {
        float halves[8];
#pragma unroll
        for (int side = 0; side < 2; ++side) {
            const int j = chunk * CHUNK + side * CHUNK / 2 + threadIdx.x % QUAD * 4;
            const Four<T> x = load_four(point, j, d);
            const Four<double> origins = load_four(origin, j, d), gains = load_four(gain, j, d);
#pragma unroll
            for (int e = 0; e < 4; ++e) {
                const double factor = j + (ALIGNED ? 0 : e) < d ? gains.values[e] : 0.0;
                const float scaled = narrowed((widened(x.values[e]) - origins.values[e]) * factor);
                const float half = halves[side * 4 + e] = to_half(scaled);
                extent.norm = fmaf(half, half, extent.norm);
                extent.error = fmaf(scaled - half, scaled - half, extent.error);
            }
        }
        return {pack_halves(halves[0], halves[1]), pack_halves(halves[2], halves[3]),
                pack_halves(halves[4], halves[5]), pack_halves(halves[6], halves[7])};
    }
};

// A score is (1 - epsilon) |y|^2 / 2 - x.y of the rounded points, or for PRODUCTS -x.y alone.
struct Bounds {
    // Rounding moves a target y, if it needs no clamping, by at most RELATIVE |y| + FLUSHED.
    static constexpr double RELATIVE = 0x1.01p-11, FLUSHED = 0x1p-7;
    static constexpr double KEY_SLACK = 0x1p-30;  // the reference's own rounding

    double epsilon, floor;
    Extent row, peak;  // `peak` has the targets' largest figures

    DEVICE double length(Extent point) const { return sqrtf(point.norm) * (1.0 + epsilon); }

    DEVICE double error(Extent point) const {
        return sqrtf(point.error) * (1.0 + epsilon) + 0x1p-22 * length(point) + 0x1p-50;
    }

    DEVICE double product_error() const {
        const double x = length(row) + error(row), y = length(peak) + error(peak);
        return error(row) * y + x * error(peak) + epsilon * x * y + floor;
    }

    // The most that the scaled key to `target` can be.
    DEVICE double ceiling(float score, Extent target) const {
        if (STEP == PRODUCTS) return score + product_error();
        const double square = row.norm * (1.0 + epsilon) + 2.0 * (score + epsilon * target.norm);
        const double most = sqrt(square) + error(row) + error(target);
        return most * most * (1.0 + KEY_SLACK) + floor;
    }

    // The least that the scaled key can be, to any target with this score or a higher one.
    DEVICE double least(float score) const {
        if (STEP == PRODUCTS) return score - product_error();
        const double apart = sqrt(fmax(row.norm * (1.0 - epsilon) + 2.0 * score, 0.0));
        const double moved = fmin(error(peak), RELATIVE * (length(row) + apart) + FLUSHED);
        const double distance = fmax(apart - error(row) - moved, 0.0);
        return distance * distance * (1.0 - KEY_SLACK) - floor;
    }

    // The inverse: a target with a higher score has a scaled key above `key`.
    DEVICE float limit(double key) const {
        if (STEP == PRODUCTS) return __double2float_ru(key + product_error());
        const double near = sqrt((key + floor) * (1.0 + 2.0 * KEY_SLACK)) + error(row);
        const double stretched = near + RELATIVE * length(row) + FLUSHED;
        const double apart = fmin(near + error(peak), stretched * (1.0 / (1.0 - RELATIVE)));
        return __double2float_ru(0.5 * (apart * apart - row.norm * (1.0 - epsilon)));
    }
};
