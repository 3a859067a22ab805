// The tensor-core tile loop. A warp keeps its rows' fragments in registers. The block's 8 warps
// share tiles of targets, and copy the next stage of those while they multiply this one.
//
// Rows of up to 4 CHUNKS stay in registers. WIDE rows pass through, in levels of two chunks.
// A warp reads 512 consecutive bytes of a stage at a time, so no banks conflict.
#include "fragments.cuh"

// Targets are multiplied in runs, of which a thread has the scores of 2 in every 8.
constexpr int RUN = WIDE ? TILE_TARGETS : 16, OWN_TARGETS = RUN / QUAD;
constexpr int BLOCKS_AT_ONCE = WIDE ? 1 : 2;
constexpr int STAGE_WORDS = CHUNKS * TILE_TARGETS * QUAD;

struct Stage {
    uint4 halves[STAGE_WORDS];
    alignas(16) float starts[TILE_TARGETS];
};

struct Scores {
    float fragments[OWN_ROWS / 2][RUN / 8][4];

    DEVICE float of(int a, int b) const { return fragments[a / 2][b / 2][a % 2 * 2 + b % 2]; }
    // The place of a thread's target b, after that of its first.
    DEVICE static int offset(int b) { return b / 2 * 8 + b % 2; }
};

struct Sweep {
    Stage* stages;  // two
    const uint4* halves;
    const float* starts;
    int n_chunks;

    int turn;
    Fragments own[CHUNKS];
    const uint4* stored;

    DEVICE int depth() const { return WIDE ? n_chunks / CHUNKS : 1; }

    // The first chunk of a level, which may count on into the next tile. Odd tiles take the levels
    // backwards, so that they begin with the part of the rows that the L2 cache saw last.
    DEVICE int chunk_at(int tile, int level) const {
        if (level >= depth()) level -= depth(), ++tile;
        return (tile & 1 ? depth() - 1 - level : level) * CHUNKS;
    }

    // Fills the stage that is not in use: every thread left it before the last barrier.
    DEVICE void fetch(int tile, int level) {
        Stage& stage = stages[turn];
        const int t = threadIdx.x;
        const uint4* from =
            halves + ((i64)tile * n_chunks + chunk_at(tile, level)) * (TILE_TARGETS * QUAD) + t;
#pragma unroll
        for (int e = 0; e < STAGE_WORDS; e += THREADS) begin_copy(&stage.halves[e + t], from + e);
        if (level + 1 == depth() && t < TILE_TARGETS / 4) {
            begin_copy(&stage.starts[4 * t], starts + (i64)tile * TILE_TARGETS + 4 * t);
        }
    }

    // Takes the rows from slot `first` on, straight from the matrix.
    DEVICE Extent round_rows(const ROW* rows, const Frame& frame, const Picks& picked, int first) {
        // Registers cannot be indexed by the chunk, so the chunks shift down.
        return halve_own_rows(rows, frame, picked, first, CHUNKS, [&](int, const Fragments& x) {
#pragma unroll
            for (int c = 0; c + 1 < CHUNKS; ++c) copy(own[c], own[c + 1]);
            copy(own[CHUNKS - 1], x);
        });
    }

    // Takes them from halve_rows.cu, to begin with `tile`.
    DEVICE void read_rows(const unsigned* row_halves, int first, int tile) {
        stored = (const uint4*)row_halves + stored_at(first, n_chunks);
#pragma unroll
        for (int c = 0; c < (WIDE ? 1 : CHUNKS); ++c) read(own[c], chunk_at(tile, 0) + c);
    }

    DEVICE void read(Fragments& x, int chunk) const {
#pragma unroll
        for (int f = 0; f < 4; ++f) x[f] = stored[chunk * CHUNK_WORDS + f * WARP];
    }

    DEVICE static void copy(Fragments& to, const Fragments& from) {
#pragma unroll
        for (int f = 0; f < 4; ++f) to[f] = from[f];
    }

    DEVICE void add_starts(const Stage& stage, int first, Scores& scores) const {
        const float2* pairs = (const float2*)&stage.starts[first] + threadIdx.x % QUAD;
#pragma unroll
        for (int j = 0; j < RUN / 8; ++j) {
            const float2 pair = pairs[j * QUAD];
#pragma unroll
            for (int e = 0; e < 8; ++e) {
                scores.fragments[e / 4][j][e % 4] += e % 2 ? pair.y : pair.x;
            }
        }
    }

    DEVICE void multiply(const Stage& stage, int first, Scores& scores) const {
#pragma unroll
        for (int c = 0; c < CHUNKS; ++c) {
            const uint4* targets = stage.halves + (c * TILE_TARGETS + first) * QUAD;
#pragma unroll
            for (int j = 0; j < RUN / 8; ++j) {
                const uint4 y = targets[j * WARP + threadIdx.x % WARP];
#pragma unroll
                for (int f = 0; f < 4; ++f) {
                    const uint4 x = own[c][f];
                    multiply_add(scores.fragments[f / 2][j], {x.x, x.y, x.z, x.w},
                                 {f % 2 ? y.z : y.x, f % 2 ? y.w : y.y});
                }
            }
        }
    }

    // Waits for the stage of this tile and level, and starts on the one after it.
    DEVICE void advance(int tile, int level, int stop) {
        finish_copies();
        __syncthreads();  // this stage is full, and the other is free
        turn ^= 1;
        const int next = level + 1 < depth() ? level + 1 : 0;
        if (next || tile + 1 < stop) fetch(tile + !next, next);
    }

    // Loads start before the barrier, past which the assembler will not put them off. Half a level
    // hides the L2 cache's delay but not that of memory, so each lane also asks ahead for a line.
    DEVICE void multiply_wide(int tile, int stop, Scores& scores) {
#pragma unroll 1
        for (int level = 0; level < depth(); ++level) {
            Fragments ahead;
            read(own[CHUNKS - 1], chunk_at(tile, level) + 1);
            read(ahead, chunk_at(tile, level + 1));
            prefetch(stored + chunk_at(tile, level + 2) * CHUNK_WORDS + threadIdx.x % WARP * 7);
            advance(tile, level, stop);
            multiply(stages[turn ^ 1], 0, scores);
            copy(own[0], ahead);
        }
    }

    // Calls visit(the place of this thread's first target, scores) for each run of some tiles.
    // All threads must call this together, after `fetch(tile, 0)` and taking their rows.
    template <class Visit>
    DEVICE void run(int tile, int stop, Visit visit) {
        for (; tile < stop; ++tile) {
            if (!WIDE) advance(tile, 0, stop);
#pragma unroll 1
            for (int first = 0; first < TILE_TARGETS; first += RUN) {
                Scores scores{};
                if (WIDE) multiply_wide(tile, stop, scores);
                else multiply(stages[turn ^ 1], first, scores);
                add_starts(stages[turn ^ 1], first, scores);
                visit(tile * TILE_TARGETS + first + threadIdx.x % QUAD * 2, scores);
            }
        }
    }
};
