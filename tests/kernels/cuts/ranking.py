# Not assign's `c < m`, which only saves rechecks: past the end, the last centre is repeated.
CUTS = [
    ("assign", "if (best.centre < tile.m) ", ""),
    ("assign", "min(tile.first_row() + tile.row(a), tile.n - 1)", "tile.first_row() + tile.row(a)"),
    ("assign", "answered >= OWN_ROWS || ", ""),
    ("halve_rows", "slot = min(slot, size - 1);", ""),
    ("halve_rows", "min(j, d - 4)", "j"),
    ("halve_rows", "min(j + 3, last)", "j + 3"),
    ("halve_targets", "if (place >= n_places) return;", ""),
    ("halve_targets", "min(place, m - 1)", "place"),
    ("nearest", " && i < n", ""),
    ("nearest", "t >= m || ", ""),
    ("nearest", "if (threadIdx.x < TILE_ROWS) limits", "limits"),
    ("nearest", "if (child + 1 < size) ", ""),
    ("nearest", "min(first_target + target(b), m - 1)", "first_target + target(b)"),
    ("nearest", " && threadIdx.x < TILE_ROWS) add_to_norms", ") add_to_norms"),
    ("scale_targets", "if (t >= m) return;", ""),
    ("rank", "if (slot >= again.size) return;", ""),
    ("rank", "finish_copies();", ""),
    ("rank", "if (next || tile + 1 < stop) ", ""),
    ("rank", " && t < TILE_TARGETS / 4", ""),
    ("recheck_neighbours", "if (i >= n) return;", ""),
    ("recheck_neighbours", "size > candidates.room", "false"),
    ("recheck_neighbours", "ALIGNED || j + e < metric.d", "true"),
    ("recheck_winners", "sizes[slot] > candidates.room", "false"),
    ("relabel", "slot < picked.size ? winners[i] : NONE", "winners[i]"),
    ("sift", "t >= m || ", ""),
    ("sift", "entry >= candidates.room", "false"),
    ("sift", "slot < picked.size ? ceilings[slot] : -infinity()", "ceilings[slot]"),
    ("unsettled", "min(first + round * WARP, n - 1)", "first + round * WARP"),
    ("unsettled", "if (i < n) margins", "margins"),
]
# Without a screen, the assembler may trade a few words for more warps.
# test_hot_kernels.py holds `rank` to none on float32 rows; rounding float64 rows may take a few.
SPILLS = {"assign": 128, "nearest": 128, "rank": 48}
# These compute only scores and bounds, which allow for both effects.
INEXACT = {"assign", "scale_targets", "halve_rows", "halve_targets", "rank", "sift"}
