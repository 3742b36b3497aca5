"""Model strings such as `[a][b|a][c|a:b]`, the notation of Scutari's bnlearn."""

import json
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from credalopt.data.places import excerpt
from credalopt.data.variables import VARIABLES, as_label
from credalopt.graphs.dag import checked_graph
from credalopt.support.errors import InputError

if TYPE_CHECKING:
    import networkx as nx

_BARE = r'[^\[\]|:"\s](?:[^\[\]|:\n]*[^\[\]|:\s])?'
_NAME = rf'"(?>[^"\\]|\\.)*+"|(?>{_BARE})'
_FAMILY = re.compile(rf"\s*+\[\s*+({_NAME})\s*+(?:\|((?>\s*+(?:{_NAME})\s*+:)*+\s*+(?:{_NAME}))?\s*+)?\]\s*+")


def parse_model_string(text: str) -> "nx.DiGraph[str]":
    """Each variable comes once in brackets, with its parents. A name that holds `[]|:` goes in double quotes."""
    parents: dict[str, list[str]] = {}
    position = 0
    while position < len(text) or not parents:
        family = _FAMILY.match(text, position)
        if not family:
            raise InputError(
                f"The model string cannot be read from {excerpt(text[position:])} on. Write it as [a][b|a][c|a:b]."
            )
        child = _unquoted(family[1])
        if child in parents:
            raise InputError(f"The model string lists {child!r} twice. Give all its parents at once, as in [c|a:b].")
        parents[child] = [_unquoted(name) for name in re.findall(_NAME, family[2] or "")]
        VARIABLES.check(len(parents), "The model string")
        position = family.end()
    for child, names in parents.items():
        for name in names:
            if name not in parents:
                remedy = "Separate parents with ':'" if "," in name else f"Mend the name, or add [{name}]"
                raise InputError(f"The model string gives {child!r} the unknown parent {name!r}. {remedy}.")
    return checked_graph(parents, {})


def format_model_string(graph: "nx.DiGraph[Any]") -> str:
    return "".join(format_family(node, graph.predecessors(node)) for node in graph)


def format_family(child: object, parents: Iterable[object]) -> str:
    given = ":".join(map(_quoted, parents))
    return f"[{_quoted(child)}|{given}]" if given else f"[{_quoted(child)}]"


def _unquoted(name: str) -> str:
    try:
        return str(json.loads(name, strict=False)) if name.startswith('"') else name
    except ValueError:
        raise InputError(f"The name {excerpt(name)} has a stray backslash. Double it.") from None


def _quoted(node: object) -> str:
    name = as_label(node)
    return name if re.fullmatch(_BARE, name) and name.isprintable() else json.dumps(name, ensure_ascii=False)
