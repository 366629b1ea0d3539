"""Tests the compiler on seeded random graphs. docs/extending.md describes its use."""

import os

# The reference's products are small, and NumPy's idle threads would spin on the cores that compile.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
