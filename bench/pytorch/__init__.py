"""Checks and times the backend of `torch.compile`. These commands run under `scripts/torch-python`."""
