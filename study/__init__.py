"""Leak-free, distributed hyperparameter studies of bearing-diagnosis architectures."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from study.api import Arrays, Results, open_study, run_study
    from study.core.errors import UserError

__all__ = ["Arrays", "Results", "UserError", "open_study", "run_study"]


def __getattr__(name: str) -> Any:
    """Loaded on first use, so that commands and workers import only what they need."""
    if name not in __all__:
        raise AttributeError(name)
    from importlib import import_module

    return getattr(import_module("study.api"), name)
