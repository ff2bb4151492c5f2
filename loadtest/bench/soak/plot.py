"""Each gauge against time, as SVG."""

import math
from collections.abc import Sequence

from ..svg import BLUE, box, document, line, text
from .samples import Gauge

_LEFT, _RIGHT, _HEIGHT, _STEP = 50, 600, 90, 130


def plot(gauges: Sequence[Gauge]) -> str:
    shapes, minutes = [], len(gauges[0].values) // 60
    for index, gauge in enumerate(gauges):
        shapes += _panel(gauge, (index + 1) * _STEP - 8)
    bottom = len(gauges) * _STEP
    for minute in range(0, minutes + 1, math.ceil(minutes / 10)):
        shapes.append(text(_LEFT + minute / minutes * (_RIGHT - _LEFT), bottom + 12, str(minute)))
    shapes.append(text((_LEFT + _RIGHT) / 2, bottom + 32, "Minutes; the warm-up is shaded"))
    return document(620, bottom + 45, shapes)


def _panel(gauge: Gauge, bottom: int) -> list[str]:
    most, width = 20 * math.ceil(max(gauge.values) / 20), _RIGHT - _LEFT

    def y(value: float) -> float:
        return bottom - value / most * _HEIGHT

    shapes = [text(_LEFT, y(most) - 10, gauge.name, "start")]
    shapes.append(box(_LEFT, y(most), width / 4, _HEIGHT, "#f3f4f6"))
    for value in (0, most // 2, most):
        shapes.append(line([(_LEFT, y(value)), (_RIGHT, y(value))]))
        shapes.append(text(_LEFT - 8, y(value) + 4, str(value), "end"))
    step = width / (len(gauge.values) - 1)
    points = ((_LEFT + second * step, y(value)) for second, value in enumerate(gauge.values))
    return [*shapes, line(points, BLUE)]
