"""Reads the text of a rich message. Telegram sends a formatted paste as one, and the library does not know them."""

_INLINE = ("text", "expression", "alternative_text")
_NESTED = ("summary", "blocks", "items", "cells", "caption", "credit")


def rich_text(node: object, *, with_quotes: bool = True) -> str:
    """A line for each block. It goes by the fields' names, so that a new kind of block is read too."""
    if isinstance(node, list):
        return "\n".join(filter(None, (rich_text(each, with_quotes=with_quotes) for each in node)))
    if not isinstance(node, dict):
        return _inline(node)
    if not with_quotes and "quot" in str(node.get("type")):
        return ""
    nested = (rich_text(node.get(name), with_quotes=with_quotes) for name in _NESTED)
    return "\n".join(filter(None, [_inline(node), *nested]))


def _inline(node: object) -> str:
    if isinstance(node, list):
        return "".join(map(_inline, node))
    if isinstance(node, dict):
        return "".join(_inline(node.get(name)) for name in _INLINE)
    return node if isinstance(node, str) else ""
