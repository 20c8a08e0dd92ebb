"""The compiled loops that train and score. Importing a module of this package imports numba.

Kernels allocate nothing and check no bounds: their callers own the arrays. See `neural.layout`.
"""
