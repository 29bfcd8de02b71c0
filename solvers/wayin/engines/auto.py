"""The `auto` engine."""

from wayin.engines.search import ENGINE

__all__ = ["ENGINE"]
