"""The shapes that the plots are made of."""

from collections.abc import Iterable
from html import escape

ORANGE, BLUE, GRID = "#c2410c", "#1d4ed8", "#ddd"


def document(width: int, height: int, shapes: Iterable[str]) -> str:
    """With a background of its own, so that it reads on dark pages too."""
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}"'
        ' font-family="sans-serif" font-size="13">\n'
        + "\n".join([box(0, 0, width, height, "white"), *shapes])
        + "\n</svg>\n"
    )


def text(x: float, y: float, words: str, anchor: str = "middle", **style: str | int) -> str:
    more = "".join(f' {name.replace("_", "-")}="{value}"' for name, value in style.items())
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"{more}>{escape(words)}</text>'


def line(points: Iterable[tuple[float, float]], colour: str = GRID, width: int = 1) -> str:
    path = " ".join(f"{x:.0f},{y:.0f}" for x, y in points)
    return f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}"/>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    size = f'width="{width:.0f}" height="{height:.0f}"'
    return f'<rect x="{x:.0f}" y="{y:.0f}" {size} fill="{colour}"/>'


def dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x:.0f}" cy="{y:.0f}" r="3" fill="{colour}"/>'
