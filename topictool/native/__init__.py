"""Compiled kernels and their vector operations. Nothing else uses Numba's internals."""
