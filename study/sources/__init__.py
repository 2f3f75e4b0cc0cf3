"""One file or folder per source, found by name. docs/extending.md says what a source defines."""
