"""One file per method, found by name. docs/extending.md says what a file defines."""
