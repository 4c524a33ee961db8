"""Numerical methods that several simulations share. They need NumPy and our kernels alone."""
