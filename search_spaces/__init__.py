"""One YAML search space per architecture, shipped as package data."""
