"""Write a graph in the format that the file's name tells."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from credalopt.formats.dot import format_dot
from credalopt.formats.files import FilePath, suffix_of, write_text
from credalopt.formats.graph_json import format_graph_json
from credalopt.graphs.model_string import format_model_string
from credalopt.support.errors import InputError

if TYPE_CHECKING:
    import networkx as nx

GRAPH_FORMATS: dict[str, Callable[["nx.DiGraph[Any]"], str]] = {
    ".json": format_graph_json,
    ".dot": format_dot,
    ".gv": format_dot,
    ".txt": lambda graph: format_model_string(graph) + "\n",
}


def write_graph(graph: "nx.DiGraph[Any]", path: FilePath) -> None:
    """Write JSON (.json), DOT (.dot, .gv) or a model string (.txt). The first two keep the declared states."""
    if suffix_of(path) not in GRAPH_FORMATS:
        raise InputError(f"Cannot tell the format of {path}. End the name with one of: {', '.join(GRAPH_FORMATS)}.")
    write_text(path, GRAPH_FORMATS[suffix_of(path)](graph))
