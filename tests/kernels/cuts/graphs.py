CUTS = [
    ("nearest_in_tree", "if (i >= n) return;", ""),
    ("nearest_in_tree", "min((leaf + 1) * WARP, m)", "(leaf + 1) * WARP"),
    ("empty_regions", "if (edge < room) ", ""),
    ("empty_regions", " && j < m", ""),
]
# Two nested walks are live at once, and the assembler trades a few words for more warps.
SPILLS = {"empty_regions": 64}
