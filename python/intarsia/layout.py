"""The layouts of the tile language."""

from intarsia.language._layout import Fragment, Layout, make_swizzled_layout

__all__ = ["Fragment", "Layout", "make_swizzled_layout"]
