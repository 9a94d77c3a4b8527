"""Works out the test of a Liquid or Jinja `if` from a page's variables. Python parses it, and nothing is run."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

_TOKEN = re.compile(r"""(?P<text>"[^"]*"|'[^']*')|(?P<name>(?<![\w.])[A-Za-z_][\w.-]*+)""")
_KEYWORDS = {word: word for word in ("and", "or", "not", "in", "is")} | {"contains": "@"}
_CONSTANTS = {"true": True, "false": False, "none": None, "null": None, "nil": None}
_STORED = _CONSTANTS | {"yes": True, "on": True, "no": False, "off": False, "": None, "~": None}  # as YAML spells them
_ORDERS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


class _UndecidedError(Exception):
    pass


@dataclass
class Variables:
    values: Mapping[str, str]  # flattened, as in `page.tags.0`
    is_unset: Callable[[str], bool]  # whether a name that `values` lacks surely has no value
    is_liquid: bool

    def holds(self, test: str) -> bool | None:
        """None if it cannot be told."""
        opened = 0

        def in_python(token: re.Match[str]) -> str:
            nonlocal opened
            if token["text"]:
                return repr(token[0][1:-1])
            if self.is_liquid and token[0] in ("and", "or"):  # Liquid groups from the right.
                opened += 1
                return f"{token[0]} ("
            return _KEYWORDS.get(token[0]) or f"_({token[0].lower()!r})"

        try:
            source = _TOKEN.sub(in_python, " ".join(test.split()))
            return self._truth(ast.parse(source + ")" * opened, mode="eval").body)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None

    def _truth(self, node: ast.expr) -> bool | None:
        match node:
            case ast.BoolOp(kind, parts):
                decisive, truths = isinstance(kind, ast.Or), set(map(self._truth, parts))
                return decisive if decisive in truths else None if None in truths else not decisive
            case ast.UnaryOp(ast.Not(), part):
                return None if (truth := self._truth(part)) is None else not truth
        try:
            value = self._value(node)
        except (_UndecidedError, TypeError, ValueError):
            return None
        if value == "0":
            return self.is_liquid
        return bool(_STORED.get(value.lower(), True) if isinstance(value, str) else value)

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Call(ast.Name("_"), [ast.Constant(str(name))]):
                return self._look_up(name)
            case ast.List(items) | ast.Tuple(items):
                return list(map(self._value, items))
            case ast.BinOp(whole, ast.MatMult(), part):
                return _contains(self._value(whole), self._value(part))
            case ast.Compare(left, [ast.Is() | ast.IsNot() as kind], [ast.Call(_, [ast.Constant("defined")])]):
                return (self._value(left) is None) == isinstance(kind, ast.IsNot)
            case ast.Compare(left, [ast.Eq() | ast.NotEq() as kind], [ast.Constant("")]):  # An unset value is not "".
                return (self._value(left) == "") == isinstance(kind, ast.Eq)
            case ast.Compare(left, [kind], [right]):
                return _compared(self._value(left), kind, self._value(right))
        raise _UndecidedError

    def _look_up(self, name: str) -> Any:
        if name in _CONSTANTS or name in self.values:
            return _CONSTANTS.get(name, self.values.get(name))
        if name in ("empty", "blank"):
            return None
        if name.endswith(".size"):
            return len(self._look_up(name.removesuffix(".size")) or "")
        inner = {key[len(name) + 1 :]: value for key, value in self.values.items() if key.startswith(f"{name}.")}
        if inner or self.is_unset(name):
            return [value if key.isdigit() else key for key, value in inner.items()] or None
        raise _UndecidedError


def _compared(left: Any, kind: ast.cmpop, right: Any) -> bool:
    if isinstance(kind, ast.In | ast.NotIn):
        return _contains(right, left) == isinstance(kind, ast.In)
    left, right = _read_like(left, right), _read_like(right, left)
    if order := _ORDERS.get(type(kind)):
        return None not in (left, right) and order(left, right)
    return bool(left == right) == isinstance(kind, ast.Eq | ast.Is)


def _read_like(value: Any, other: Any) -> Any:
    """Variables are all kept as text, so one is read as the kind of thing that it is compared with."""
    if not isinstance(value, str) or isinstance(other, str | list):
        return value
    return _STORED.get(value.lower(), value) if other is None or isinstance(other, bool) else float(value)


def _contains(whole: Any, part: Any) -> bool:
    if isinstance(whole, list):
        return any(_compared(each, ast.Eq(), part) for each in whole)
    return None not in (whole, part) and str(part) in whole
