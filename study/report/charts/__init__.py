"""Figures as plain Plotly JSON. The page, the Python API and the paper all draw from these."""
