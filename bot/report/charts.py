"""Bar and line charts as inline SVG. Their colours come from the style sheet."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import groupby

from bot.report.markup import Html, tag

# Small, so that the labels can still be read at a phone's width.
_WIDTH, _HEIGHT = 400, 174
_LEFT, _TOP, _BOTTOM = 50, 10, 148


@dataclass(frozen=True)
class Series:
    name: str
    colour: str  # a class in style.css
    values: Sequence[float | None]  # None where nothing was measured


@dataclass(frozen=True)
class Chart:
    title: str
    labels: Sequence[str]
    series: Sequence[Series]
    show: Callable[[float], str]

    def bars(self) -> Html:
        """Stacked, the first series lowest."""
        top = _round_up(max(sum(each.values[at] or 0 for each in self.series) for at in range(len(self.labels))))
        width, marks = min(0.76 * self._step, 28), []
        for at in range(len(self.labels)):
            total = 0.0
            for each in self.series:
                if value := each.values[at]:
                    total += value
                    x, y, height = self._x(at) - width / 2, _y(total, top), _BOTTOM - _y(value, top)
                    box = {"x": f"{x:.1f}", "y": f"{y:.1f}", "width": f"{width:.1f}", "height": f"{height:.1f}"}
                    marks.append(tag("rect", self._tip(each, at, value), class_=each.colour, **box))
        return self._framed(marks, top)

    def lines(self) -> Html:
        top = _round_up(max(value or 0 for each in self.series for value in each.values))
        marks = []
        for each in self.series:
            # A line breaks where nothing was measured.
            for _, run in groupby(enumerate(each.values), lambda point: point[1] is None):
                points = []
                for at, value in run:
                    if value is not None:
                        x, y = f"{self._x(at):.1f}", f"{_y(value, top):.1f}"
                        points.append(f"{x},{y}")
                        marks.append(tag("circle", self._tip(each, at, value), cx=x, cy=y, r=2.2, class_=each.colour))
                if len(points) > 1:
                    marks.append(tag("polyline", points=" ".join(points), class_=each.colour))
        return self._framed(marks, top)

    @property
    def _step(self) -> float:
        return (_WIDTH - _LEFT) / len(self.labels)

    def _x(self, at: int) -> float:
        return _LEFT + (at + 0.5) * self._step

    def _tip(self, series: Series, at: int, value: float) -> Html:
        return tag("title", f"{self.labels[at]}, {series.name}: {self.show(value)}")

    def _framed(self, marks: Sequence[Html], top: float) -> Html:
        axes = []
        for value in (0, top / 2, top):
            y = _y(value, top)
            axes.append(tag("line", x1=_LEFT, x2=_WIDTH, y1=y, y2=y))
            axes.append(tag("text", self.show(value), x=_LEFT - 6, y=y + 4, text_anchor="end"))
        for at in range(0, len(self.labels), math.ceil(len(self.labels) / 5)):
            axes.append(tag("text", self.labels[at], x=round(self._x(at)), y=_HEIGHT - 4, text_anchor="middle"))
        svg = tag("svg", *axes, *marks, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=self.title)
        keys = (tag("span", tag("i", class_=each.colour), each.name) for each in self.series)
        return tag("figure", svg, tag("figcaption", *keys))


def _y(value: float, top: float) -> float:
    return _BOTTOM - (_BOTTOM - _TOP) * value / top


def _round_up(value: float) -> float:
    """A top for the axis whose half is round too."""
    if value <= 0:
        return 1
    unit = 10.0 ** math.floor(math.log10(value))
    return next(unit * factor for factor in (1, 1.6, 2, 3, 4, 6, 8, 10, 20) if unit * factor >= value)
