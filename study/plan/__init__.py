"""Preparing a study: from settings and data to its tasks, cells and folder."""
