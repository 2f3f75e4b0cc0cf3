"""Each module here is an architecture: `md_daconv.py` is `md-daconv`. See docs/models.md."""
