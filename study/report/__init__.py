"""The figures, the page and the tables for a paper."""
