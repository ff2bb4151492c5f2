"""wsmb's CPU and memory as ratios to its peers', as SVG: a bar for each scenario and payload."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

from .svg import BLUE, box, document, line, text

Ratios = Mapping[tuple[str, str], Mapping[str, float]]
"""By scenario and payload, and then by a name such as `cpu_to_camel`."""

_PEERS = {
    "nginx": "nginx",
    "camel": "Camel",
    "cxf": "CXF",
    "cxf-native": "CXF, native",
    "plain": "wsmb without it",
}
_SHADES = ["#93c5fd", BLUE, "#172554"]
_WIDTH, _TOP, _BAR, _GAP = 800, 70, 11, 9
_PEER_LEFT, _CPU_LEFT, _CPU_RIGHT, _MEMORY_LEFT, _MEMORY_RIGHT = 140, 255, 560, 620, 760


def plot(ratios: Ratios) -> str:
    payloads = list(dict.fromkeys(payload for _, payload in ratios))
    rows: dict[tuple[str, str], list[Mapping[str, float]]] = defaultdict(list)
    for peer in _PEERS:
        for (scenario, _), own in ratios.items():
            if f"cpu_to_{peer}" in own:
                rows[scenario, peer].append(own)
    step = len(payloads) * _BAR + _GAP
    shapes, bottom = _legend(payloads), _TOP + len(rows) * step
    cpu: dict[int, list[float]] = {}
    memory: dict[int, list[float]] = {}
    for top, ((scenario, peer), row) in zip(range(_TOP, bottom, step), rows.items(), strict=True):
        shapes.append(text(10, top + step / 2, scenario, "start"))
        shapes.append(text(_PEER_LEFT, top + step / 2, f"/ {_PEERS[peer]}", "start", fill="#555"))
        cpu[top] = [own[f"cpu_to_{peer}"] for own in row]
        if peer == "camel":
            memory[top] = [own["memory_to_camel"] for own in row]
    shapes += _panel("CPU per message, wsmb / peer", cpu, _CPU_LEFT, _CPU_RIGHT, bottom)
    shapes += _panel("Memory, wsmb / Camel", memory, _MEMORY_LEFT, _MEMORY_RIGHT, bottom)
    return document(_WIDTH, bottom + 10, shapes)


def _legend(payloads: Sequence[str]) -> list[str]:
    shapes = []
    for index, payload in enumerate(payloads):
        left = 10 + 75 * index
        shapes += [box(left, 11, 10, 10, _shade(index)), text(left + 15, 21, payload, "start")]
    return shapes


def _panel(
    title: str, rows: Mapping[int, Sequence[float]], left: int, right: int, bottom: int
) -> list[str]:
    if not rows:
        return []
    halves = math.ceil(2 * max(1, *map(max, rows.values())))
    unit = 2 * (right - left) / halves
    shapes = [text(left, _TOP - 32, title, "start", font_weight="bold")]
    for ratio in (half / 2 for half in range(halves + 1)):
        x = left + ratio * unit
        ends = [(x, _TOP - 6), (x, bottom)]
        shapes += [
            line(ends, "#555") if ratio == 1 else line(ends),
            text(x, _TOP - 12, f"{ratio:g}"),
        ]
    for top, row in rows.items():
        for index, ratio in enumerate(row):
            y = top + index * _BAR
            shapes.append(box(left, y, ratio * unit, _BAR - 1, _shade(index)))
            shapes.append(
                text(left + ratio * unit + 4, y + 9, f"{ratio:.2f}", "start", font_size=10)
            )
    return shapes


def _shade(index: int) -> str:
    return _SHADES[index % len(_SHADES)]
