"""Pure JAX kernels: arrays in, arrays or NamedTuples out. All work under `jit` and `vmap`."""
