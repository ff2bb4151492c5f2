"""The share of failed requests against the number of clients, as SVG."""

import math

from ..svg import BLUE, ORANGE, document, dot, line, text
from .crowd import Result

_LEFT, _RIGHT, _TOP, _BOTTOM = 60, 500, 40, 260


def plot(series: dict[str, list[Result]]) -> str:
    clients = [result.clients for result in next(iter(series.values()))]

    def x(count: int) -> int:
        share = math.log(count / clients[0]) / math.log(clients[-1] / clients[0])
        return round(_LEFT + share * (_RIGHT - _LEFT))

    def y(percent: float) -> int:
        return round(_BOTTOM - percent / 100 * (_BOTTOM - _TOP))

    shapes = [text(_LEFT - 40, 20, "Failed requests", "start"), text(280, 302, "Clients")]
    for percent in range(0, 101, 25):
        shapes.append(line([(_LEFT, y(percent)), (_RIGHT, y(percent))]))
        shapes.append(text(_LEFT - 10, y(percent) + 4, f"{percent}%", "end"))
    shapes += [text(x(count), _BOTTOM + 20, f"{count:,}") for count in clients]
    for (name, results), colour in zip(series.items(), [ORANGE, BLUE], strict=True):
        points = [(x(result.clients), y(result.failed_percent)) for result in results]
        shapes += [line(points, colour, 2), *(dot(*point, colour) for point in points)]
        shapes.append(text(_RIGHT + 10, points[-1][1] + 4, name, "start", fill=colour))
    return document(620, 315, shapes)
