"""Markdown tables."""


def table(headings: list[str], rows: list[list[str]], labels: int) -> list[str]:
    """The first `labels` columns hold text, and the others numbers. No rows make no table."""
    rule = ["---"] * labels + ["--:"] * (len(headings) - labels)
    return [f"| {' | '.join(row)} |" for row in [headings, rule, *rows]] + [""] if rows else []
