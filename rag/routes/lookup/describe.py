"""Says in words how a question was read."""

from collections.abc import Mapping
from datetime import timedelta

from rag.languages.locale import Phrases
from rag.routes.lookup.typed import Aggregate, Condition, Guess, Lookup, Operand, Order, Reference
from rag.tables.schema import Cell, Column, Value
from rag.tables.units import DURATION, is_money

_SIGNS = {"<=": "≤", ">=": "≥"}
_DENIED = {"=": "≠", "<": "≥", "<=": ">", ">": "≤", ">=": "<"}


class Describer:
    def __init__(self, phrases: Phrases, references: Mapping[Reference, Value] | None = None) -> None:
        self._phrases, self._references = phrases, references or {}

    def parts(self, lookup: Lookup) -> list[str]:
        """Its conditions, its order and its groups."""
        parts = self.parts(lookup.within) if lookup.within else []
        parts += map(self._condition, lookup.conditions)
        figure = self.aggregate(lookup.aggregates[0]) if lookup.aggregates else ""
        if lookup.having:
            parts.append(f"{figure}{self._condition(lookup.having)}")
        if lookup.order:
            parts.append(self._order(lookup.order, lookup.order.column.name if lookup.order.column else figure))
        if group := lookup.group:
            period = f" ({self._phrases(f'table_{group.period}')})" if group.period else ""
            parts.append(self._phrases("table_per", column=", ".join(each.name for each in group.columns) + period))
        return parts

    def meaning(self, guess: Guess) -> str:
        if isinstance(read := guess.meaning, str):
            return read
        parts = [*map(self.aggregate, () if read.order else read.aggregates), *self.parts(read)]
        shown = self._phrases("table_shown", column=", ".join(each.name for each in read.shown))
        return "; ".join(parts) or (shown if read.shown else self._phrases("table_any", table=read.table.name))

    def aggregate(self, aggregate: Aggregate) -> str:
        name = {"min": "lowest", "max": "highest"}.get(aggregate.function, aggregate.function)
        return self._phrases(f"table_{name}", column=aggregate.column.name if aggregate.column else "")

    def _order(self, order: Order, name: str) -> str:
        text = self._phrases("table_highest" if order.descending else "table_lowest", column=name)
        if order.place:
            return self._phrases("table_place", order=text, place=order.place)
        if not order.limit:
            return self._phrases("table_sorted", order=text)
        return text if order.limit == 1 else self._phrases("table_first", order=text, count=order.limit)

    def _condition(self, condition: Condition) -> str:
        phrases, negated = self._phrases, condition.negated
        either = ", " if negated else f" {phrases('table_or')} "
        columns = either.join(each.name for each in condition.columns)
        values = [self._operand(each, condition) for each in condition.values[:12]]
        values += [phrases("table_blank")] * condition.or_empty
        if condition.operator == "filled":
            text = phrases("table_lacks" if negated else "table_has", column=columns)
        elif condition.contains:
            text = phrases(
                "table_omits" if negated else "table_contains", column=columns, words=either.join(condition.contains)
            )
        elif condition.operator == "between":
            text = f"{columns} {'≠' if negated else '='} {'…'.join(values)}"
        else:
            sign = (_DENIED if negated else _SIGNS).get(condition.operator, condition.operator)
            text = f"{columns} {sign} {either.join(values)}"
        return f"{self._condition(condition.otherwise)} {phrases('table_or')} {text}" if condition.otherwise else text

    def _operand(self, operand: Operand, condition: Condition) -> str:
        column = condition.columns[0] if condition.columns else None
        if isinstance(operand, Column):
            return operand.name
        if not isinstance(operand, Reference):
            is_yearless = column is not None and column.kind == "date" and str(operand).startswith("--")
            return (
                f"{str(operand)[2:]} ({self._phrases('table_month')})"
                if is_yearless
                else figure_text(operand, column, places=6)
            )
        names = [str(value) for each in operand.conditions for value in each.values[:3]]
        name = ", ".join(names) or self.aggregate(operand.aggregate)
        return f"{figure_text(self._references[operand], column)} ({name})" if operand in self._references else name


def figure_text(figure: Value, column: Column | None, places: int = 2) -> str:
    """A computed number, rounded and with its column's unit."""
    if not isinstance(figure, int | float):
        return figure or "—"
    text = cell_text(round(figure, places) if abs(figure) >= 1 else float(f"{figure:.{places + 1}g}"))
    unit = column.unit if column else ""
    if unit == DURATION:
        return str(timedelta(seconds=round(figure, 3))).removeprefix("0:").removesuffix("000")
    if is_money(unit) and "." in text:
        text = text.ljust(text.index(".") + 3, "0")
    return (
        f"{unit}{text}"
        if unit in ("$", "£", "€", "¥") and figure >= 0
        else f"{text}{unit}"
        if unit == "%"
        else f"{text} {unit}".strip()
    )


def cell_text(cell: Cell) -> str:
    return "" if cell is None else repr(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
