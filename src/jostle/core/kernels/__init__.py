"""How kernels are declared, found and called. Nothing here imports Numba."""
