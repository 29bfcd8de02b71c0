"""What compiled kernels need from Numba: decorators, a struct passed by pointer, and a clock."""
