"""How results show in a notebook."""

from collections.abc import Iterable
from html import escape


def html_table(title: str, rows: Iterable[Iterable[str]]) -> str:
    body = "".join("<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in row) + "</tr>" for row in rows)
    return f"<table><caption>{escape(title)}</caption>{body}</table>"
