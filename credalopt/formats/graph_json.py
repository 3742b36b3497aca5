"""A graph as JSON: `parents` for each variable and, where they are known, its `states`."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from credalopt.data.variables import VARIABLES, Variable, as_label
from credalopt.graphs.dag import Dag
from credalopt.structure.parent_sets import graph_from_parents
from credalopt.support.errors import InputError, unknown_name

if TYPE_CHECKING:
    import networkx as nx

FORMAT = "credalopt-graph"
VERSION = 1


def format_graph_json(graph: "nx.DiGraph[Any]") -> str:
    parents = {as_label(node): list(map(as_label, graph.predecessors(node))) for node in graph}
    declaring = (node for node in graph if graph.nodes[node].get("states") is not None)
    states = {as_label(node): list(map(as_label, graph.nodes[node]["states"])) for node in declaring}

    def one_line_each(lists: Mapping[str, list[str]]) -> str:
        lines = (f"\n    {json.dumps({name: own}, ensure_ascii=False)[1:-1]}" for name, own in lists.items())
        return "{" + ",".join(lines) + "\n  }"

    entries = [f'"format": "{FORMAT}"', f'"version": {VERSION}', f'"parents": {one_line_each(parents)}']
    if states:
        entries.append(f'"states": {one_line_each(states)}')
    return "{\n  " + ",\n  ".join(entries) + "\n}\n"


def parse_graph_json(text: str) -> "nx.DiGraph[str]":
    """Also reads what `credalopt learn --json` prints, which has the same `parents`."""
    try:
        stored = json.loads(text, object_pairs_hook=_without_repeats)
    except json.JSONDecodeError as error:
        raise InputError(f"Line {error.lineno}, column {error.colno}: this is not JSON ({error.msg}).") from None
    except InputError:
        raise
    except (RecursionError, ValueError):
        raise InputError("This is no graph file: it is nested too deeply, or holds too long a number.") from None
    if not isinstance(stored, dict) or stored.get("format", FORMAT) != FORMAT or "parents" not in stored:
        raise InputError('This is no graph file. Write one with `credalopt learn --output`, or list the "parents".')
    if (version := stored.get("version", VERSION)) != VERSION:
        raise InputError(f"The graph has version {version}; this credalopt reads version {VERSION}. Upgrade credalopt.")
    return checked_graph(_lists_of_labels(stored, "parents"), _lists_of_labels(stored, "states"))


def checked_graph(parents: Mapping[str, Sequence[str]], states: Mapping[str, Sequence[str]]) -> "nx.DiGraph[str]":
    """The graph of a file, unless it has a cycle or an unknown name."""
    if not parents:
        raise InputError("The graph has no variables.")
    VARIABLES.check(len(parents), "The graph")
    for name in states:
        if name not in parents:
            raise unknown_name("variable", name, parents)
    Dag.from_parents((Variable.numbered(name, 1) for name in parents), parents)
    return graph_from_parents(parents, [Variable(name, tuple(own)) for name, own in states.items()])


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if key in entries:
            raise InputError(f"The key {key!r} comes twice. Give it once.")
        entries[key] = value
    return entries


def _lists_of_labels(stored: dict[str, Any], key: str) -> dict[str, list[str]]:
    lists = stored.get(key, {})
    if not isinstance(lists, dict):
        raise InputError(f'"{key}" must be an object with a list for each variable.')
    for name, labels in lists.items():
        if not isinstance(labels, list) or not all(type(label) in (str, int) for label in labels):
            raise InputError(f'The {key} of {name!r} must be a list of names, such as ["a", "b"].')
    return {name: list(map(as_label, labels)) for name, labels in lists.items()}
