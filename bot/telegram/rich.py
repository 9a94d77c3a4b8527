"""Reads the text of a rich message. Telegram sends a formatted paste as one, and the library does not know them."""

_INLINE = ("text", "expression", "alternative_text")
_NESTED = ("summary", "blocks", "items", "cells", "caption", "credit")


def rich_text(node: object) -> str:
    """A line for each block. It goes by the fields' names, so that a new kind of block is read too."""
    if isinstance(node, list):
        return "\n".join(filter(None, map(rich_text, node)))
    if not isinstance(node, dict):
        return _inline(node)
    return "\n".join(filter(None, [_inline(node), *(rich_text(node.get(name)) for name in _NESTED)]))


def _inline(node: object) -> str:
    if isinstance(node, list):
        return "".join(map(_inline, node))
    if isinstance(node, dict):
        return "".join(_inline(node.get(name)) for name in _INLINE)
    return node if isinstance(node, str) else ""
