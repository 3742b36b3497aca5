import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from credalopt import InputError
from credalopt.graphs.model_string import format_model_string, parse_model_string


def test_parents_keep_their_order_and_spaces_do_not_matter():
    graph = parse_model_string(" [ c | b : blood type ]\n[blood type][b|] [lone]")
    assert list(graph) == ["c", "blood type", "b", "lone"]
    assert format_model_string(graph) == "[c|b:blood type][blood type][b][lone]"


@given(st.lists(st.text('ab[]|:"\\ \n,é', min_size=1, max_size=4), min_size=1, max_size=4, unique=True))
def test_any_name_survives(names):
    graph = nx.DiGraph((parent, child) for index, child in enumerate(names) for parent in names[:index])
    graph.add_nodes_from(names)
    assert nx.utils.graphs_equal(parse_model_string(format_model_string(graph)), graph)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "cannot be read"),
        ("[a][b|a", r"from '\[b\|a' on"),
        ("[a][a]", "lists 'a' twice"),
        ("[a][b|c]", r"unknown parent 'c'.*add \[c\]"),
        ("[a][b][c|a,b]", "Separate parents with ':'"),
        ("[a|b][b|a]", "cycle"),
        ("[a|a]", "cycle"),
        ("[a][b|a:a]", "a parent twice"),
    ],
)
def test_faults_are_named(text, message):
    with pytest.raises(InputError, match=message):
        parse_model_string(text)
