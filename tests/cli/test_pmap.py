import pytest

import credalopt as co


def test_from_a_graph(cli):
    answer = cli("pmap", "[a][b][c|a:b][d|a]", "--json").json
    assert (answer["status"], answer["arcs"], answer["undirected"]) == (
        "perfect",
        [["a", "c"], ["b", "c"]],
        [["a", "d"]],
    )
    assert "allow larger separating sets" in cli("pmap", "[a][b|a][c|b]", "-d", "0").out


def test_from_a_distribution(cli):
    by_graph, exact = (cli("pmap", "example:clinic.bif", *flags, "--json").json for flags in ((), ("--test", "exact")))
    assert (exact["status"], exact["arcs"], exact["undirected"]) == (
        "perfect",
        by_graph["arcs"],
        by_graph["undirected"],
    )


def test_from_data(cli, tmp_path):
    (tmp_path / "xor.csv").write_text("a,b,c\n0,0,0\n1,0,1\n1,1,0\n0,1,1\n")
    assert "No perfect map exists" in cli("pmap", tmp_path / "xor.csv", "--test", "exact").out
    answer = cli("pmap", "example:clinic.csv", "--columns", "smoke,lung,xray", "--test", "bayes", "--json").json
    assert (answer["status"], answer["undirected"]) == ("consistent", [["lung", "smoke"], ["lung", "xray"]])
    assert cli("pmap", "example:clinic.bif", "--test", "g2").status == 2


@pytest.mark.external
@pytest.mark.parametrize("name", ["asia", "child", "alarm"])
def test_true_graphs_give_their_classes(cli, shared, name):
    path = shared / f"data/networks/{name}.bif.gz"
    answer, expected = cli("pmap", path, "--json").json, co.equivalence_class(co.read_graph(path)).to_dict()
    assert (answer["status"], answer["arcs"], answer["undirected"]) == ("perfect", *expected.values())
    assert (len(answer["arcs"]), len(answer["undirected"])) == {"asia": (5, 3), "child": (13, 12), "alarm": (42, 4)}[
        name
    ]
