"""From experiment files, overrides and keywords to checked settings."""

from hiddenflow.configure.composing import configure

__all__ = ["configure"]
