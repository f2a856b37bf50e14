"""The budget, threads and Dask, seeds and checkpoints."""
