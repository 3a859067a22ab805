# Not assign's `c < m`, which only saves rechecks: past the end, the last centre is repeated.
CUTS = [
    ("assign", "if (best.centre < tile.m) ", ""),
    ("assign", "i < n ? labels[i] : NONE", "labels[i]"),
    ("assign", "min(i, n - 1)", "i"),
    ("assign", "i >= n || ", ""),
    ("group_distances", " && i < n", ""),
    ("group_distances", "threadIdx.x < TILE_ROWS && i", "i"),
    ("group_distances", "min(first + from + ROUND, m)", "first + from + ROUND"),
    ("nearest", " && i < n", ""),
    ("nearest", "t >= m || ", ""),
    ("nearest", "if (threadIdx.x < TILE_ROWS) limits", "limits"),
    ("nearest", "if (child + 1 < size) ", ""),
    ("nearest", "min(first_target + target(b), m - 1)", "first_target + target(b)"),
    ("nearest", " && threadIdx.x < TILE_ROWS) add_to_norms", ") add_to_norms"),
    ("paired", "if (i < n) ", ""),
    ("pairwise", "i < n && ", ""),
    ("pairwise", " && t < m", ""),
    ("pairwise", "min(first + i, count - 1)", "first + i"),
    ("pairwise", "min(CHUNK, metric.d - start)", "CHUNK"),
    ("scale_targets", "if (t >= m) return;", ""),
    ("widen", "if (i < n) ", ""),
]
# Unscreened, the assembler may trade a few words for more warps.
SPILLS = {"assign": 128, "nearest": 128, "pairwise": 128, "group_distances": 128}
# The screen's bound allows for both effects.
INEXACT = {"assign", "scale_targets"}
