CUTS = [
    ("score_moves", "tested < n_tiles && ", ""),
    ("score_moves", "slot < k ? chosen[slot] : NONE", "chosen[slot]"),
    ("score_moves", "if (entry < room) places", "places"),
    ("score_moves", "if (entry < room) deltas", "deltas"),
    ("survey", "if (row >= n) return;", ""),
]
SPILLS = {"score_moves": 128}
