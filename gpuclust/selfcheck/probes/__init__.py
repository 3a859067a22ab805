"""One module for each family of kernels. Each lists its `PROBES`, and is found by itself."""
