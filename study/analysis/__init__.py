"""Metrics, intervals and comparisons, from the store alone: tables in, tables out."""
