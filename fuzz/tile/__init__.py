"""Tests the tile language on seeded random kernels. docs/extending.md describes its use."""
