CUTS = [
    ("nearest_in_tree", "if (i >= n) return;", ""),
    ("nearest_in_tree", "min((leaf + 1) * WARP, m)", "(leaf + 1) * WARP"),
    ("empty_regions", "if (edge < room) ", ""),
    ("empty_regions", " && j < m", ""),
]
