// A warp's 32 rows in fp16, as the left operands of `multiply_add`. A quad shares four rows, and
// its lane a answers for row a: it has that row's extent, and writes its results.
#include "halves.cuh"
#include "picks.cuh"

constexpr int THREADS = 256, TILE_ROWS = THREADS, OWN_ROWS = 4;

// Counted within the block's tile.
DEVICE int own_row(int a) { return threadIdx.x / WARP * WARP + a * 8 + threadIdx.x % WARP / QUAD; }
DEVICE int answered() { return threadIdx.x % QUAD; }

// Gives each lane the quad's total for the row that it answers for. `merge(other, step)` takes in
// the `other` of the lane `step` away.
template <class T>
DEVICE T merged_over_quad(T row0, T row1, T row2, T row3) {
    const auto traded = [](T even, T odd, int step) {
        T kept = even, given = odd;
        if (threadIdx.x & step) kept = odd, given = even;
        kept.merge(given, step);
        return kept;
    };
    const T low = traded(row0, row1, 1), high = traded(row2, row3, 1);
    return traded(low, high, 2);
}

// One chunk: rows 0 and 1 in two steps of 16 features, then rows 2 and 3.
typedef uint4 Fragments[4];

// Calls take(chunk, fragments) for each chunk of the rows from slot `first` on.
template <class Take>
DEVICE Extent halve_own_rows(
    const ROW* rows, const Frame& frame, const Picks& picked, int first, int n_chunks, Take take) {
    Extent extents[OWN_ROWS] = {};
    int numbers[OWN_ROWS];
#pragma unroll
    for (int a = 0; a < OWN_ROWS; ++a) numbers[a] = picked[first + own_row(a)];
#pragma unroll 1  // or more loads would start than there are registers for
    for (int chunk = 0; chunk < n_chunks; ++chunk) {
        Fragments x;
#pragma unroll
        for (int a = 0; a < OWN_ROWS; a += 2) {
            const i64 d = frame.d;
            const uint4 top = frame.halved(rows + numbers[a] * d, chunk, extents[a]);
            const uint4 low = frame.halved(rows + numbers[a + 1] * d, chunk, extents[a + 1]);
            x[a] = {top.x, low.x, top.y, low.y}, x[a + 1] = {top.z, low.z, top.w, low.w};
        }
        take(chunk, x);
    }
    return merged_over_quad(extents[0], extents[1], extents[2], extents[3]);
}

// Fragments are stored as (warp, chunk, fragment, lane). This is a thread's first.
constexpr int CHUNK_WORDS = 4 * WARP;
DEVICE i64 stored_at(int first, int n_chunks) {
    return (i64)((first + threadIdx.x) / WARP) * n_chunks * CHUNK_WORDS + threadIdx.x % WARP;
}
