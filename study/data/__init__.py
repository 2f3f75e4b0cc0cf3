"""Recordings, and how they are divided. NumPy and SciPy only."""
