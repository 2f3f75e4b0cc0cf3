"""A study's folder: typed records, atomic writes and a format version."""
