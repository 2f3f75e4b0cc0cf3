"""The tools that protocols divide data with, and the checks on what they return."""
