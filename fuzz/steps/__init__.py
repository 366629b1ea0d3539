"""The ways in which a random graph grows. Each module lists its steps in `STEPS`, with their weights."""
