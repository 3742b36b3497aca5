"""Read a graph from a model string or from any file that holds one."""

import os
import re
from typing import TYPE_CHECKING

from credalopt.data.places import located
from credalopt.formats.dot import parse_dot
from credalopt.formats.files import MODEL_BYTES, FilePath, read_text, suffix_of
from credalopt.formats.graph_json import parse_graph_json
from credalopt.formats.network_files import opening_of, parse_network
from credalopt.graphs.model_string import parse_model_string
from credalopt.support.errors import InputError

if TYPE_CHECKING:
    import networkx as nx


def read_graph(source: FilePath) -> "nx.DiGraph[str]":
    """Read a model string, or a file with one, with a network, or with a graph as DOT or JSON.

    A network file declares its states, which the nodes keep in the attribute "states".

    >>> list(read_graph("[a][b|a]").edges)
    [('a', 'b')]
    """
    if isinstance(source, str) and source.lstrip().startswith("[") and not os.path.isfile(source):
        return parse_model_string(source)
    if isinstance(source, str) and re.search(r"[]|>]", source) and not os.path.isfile(source):
        raise InputError(f"No such file as {source!r}. If it is meant as a model string, write it as [a][b|a][c|a:b].")
    text = read_text(source, limit=MODEL_BYTES)
    opening = opening_of(text).lower()
    with located(str(source)):
        if opening.startswith("["):
            return parse_model_string(re.sub(r"(?m)^#.*", "", text).strip())
        if opening.startswith(("digraph", "strict", "graph")):
            return parse_dot(text)
        if opening.startswith("{") and re.search(r'"parents"\s*:\s*\{', text):
            return parse_graph_json(text)
        return parse_network(text, suffix=suffix_of(source)).graph
