"""The cases of the sweep: a covering set, in which every size, width, type and metric occurs."""
