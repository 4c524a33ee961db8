"""All use of Numba and LLVM. It is imported only to compile, or to load from the cache."""
