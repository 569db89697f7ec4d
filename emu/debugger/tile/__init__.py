"""The page that follows a tile through the memories. `trail` finds its way, and `page` shows it."""

from .page import write_tile_page

__all__ = ["write_tile_page"]
