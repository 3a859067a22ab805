# A GPU node's environment:  conda env create -f conda-env.yml
name: gpuclust
channels:
  - rapidsai
  - conda-forge
dependencies:
  - python=3.12
  - cuda-version=13.0 # the newest that the node's driver supports; see nvidia-smi
  - cupy>=14
  - nvidia-ml-py
  - dask-cuda # one Dask worker for each GPU
  - cuml # only the benchmarks use it
  - pytest
  - pytest-benchmark
  - pip
  - pip:
      - -e .[test]
