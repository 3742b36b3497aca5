import pytest

import credalopt as co
from credalopt.cli.graph_sets import fit_graph_set

COLUMNS = ["age", "smoke", "lung", "xray"]
CLINIC = ("example:clinic.csv", "--columns", ",".join(COLUMNS))


def clinic(graph=None):
    return co.read_data("example:clinic.csv", columns=COLUMNS, states=graph)


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ((), {}),
        (("--ess", "1, 4", "--gamma", "0.2", "--max-parents", "1"), {"ess": (1, 4), "gamma": 0.2, "max_parents": 1}),
        (("--alphas", "0.5,2"), {"alphas": (0.5, 2)}),
        (("--method", "admissible", "--solver", "scip"), {"method": "admissible"}),
        (("--method", "nested"), {"method": "nested"}),
        (("--method", "best", "--k", "4"), {"method": "best", "k": 4}),
        (("--method", "degenerate"), {"method": "degenerate"}),
    ],
)
def test_json_has_what_python_finds(cli, flags, options):
    answer, found = cli("graphs", *CLINIC, *flags, "--json").json, co.learn_graphs(clinic(), **options)
    assert (answer["count"], answer["classes"], answer["complete"]) == (found.count, len(answer["members"]), True)
    assert answer["best_score"] == pytest.approx(found.best_score)
    assert (answer["necessary"], answer["possible"]) == tuple(
        list(map(list, x)) for x in (found.necessary, found.possible)
    )
    assert {member["graph"] for group in answer["members"] for member in group} == {m.model_string for m in found}


def test_the_table_the_cover_and_the_entropy(cli):
    shown = cli("graphs", *CLINIC, "--show", "1", "--cover", "1", "--max-entropy").out
    assert all(text in shown for text in ("complete", "lung -- xray", "--show prints more", "1 of", "proved the most"))
    answer = cli("graphs", *CLINIC, "--cover", "1", "--max-entropy", "--show", "0", "--json").json
    assert (answer["members"], len(answer["cover"]["members"]), answer["max_entropy"]["proved"]) == ([], 1, True)


def test_a_capped_stream(cli):
    lines = cli("graphs", *CLINIC, "--stream", "--max-graphs", "2").out.splitlines()
    assert [line.count("\t") for line in lines[:3]] == [2, 2, 0]
    assert "not complete" in lines[2]


def test_constraints_and_another_score(cli):
    answer = cli("graphs", *CLINIC, "--score", "bic", "--tier", "xray", "--tier", "lung,smoke", "--json").json
    members = [member for group in answer["members"] for member in group]
    assert all("[xray]" in member["graph"] or "[xray|age]" in member["graph"] for member in members)
    assert {member["ess"] for member in members} == {None}


def test_a_score_file_warns_if_it_was_pruned_for_the_optimum(cli, tmp_path):
    scores = tmp_path / "clinic.jkl"
    cli("learn", *CLINIC, "--write-scores", scores)
    assert "pruned" in cli("graphs", scores).err
    cli("learn", *CLINIC, "--write-scores", scores, "--slack", "inf")
    outcome = cli("graphs", scores, "--json")
    assert (outcome.err, outcome.json["count"]) == ("", co.learn_graphs(clinic(), ess=1).count)
    assert cli("graphs", scores, "--method", "nested").status == 2


def test_bounds_over_a_stored_set_have_witnesses_that_verify(cli, tmp_path):
    stored, witness = tmp_path / "set.json", tmp_path / "witness.json"
    cli("graphs", *CLINIC, "--output", stored)
    query = ("bounds", *CLINIC, "--graph", stored, "--target", "lung", "--given", "age=old", "--json")
    own, wider = cli(*query, "--witness", witness).json, cli(*query, "--model", "local-idm", "--s", "8").json
    entry = own["bounds"]["yes"]
    assert (own["status"], wider["status"]) == ("exact", "exact")
    assert wider["bounds"]["yes"]["lower"] < entry["lower"] < entry["upper"] < wider["bounds"]["yes"]["upper"]
    assert entry["attained_by"]["upper"]["graph"] in {member.model_string for member in co.read_graph_set(stored)}
    assert cli("verify", witness, "example:clinic.csv", "--json").json["valid"]
    co.write_data(clinic().to_frame()[1:], tmp_path / "other.csv")
    assert "not those of the data" in cli("verify", witness, tmp_path / "other.csv").err


def test_a_stored_set_is_fitted(cli, tmp_path):
    path = str(tmp_path / "set.json")
    cli("graphs", *CLINIC, "--output", path)
    expected = co.learn_graphs(clinic()).fit(clinic()).bounds("lung")
    assert dict(fit_graph_set(path, clinic, None).bounds("lung")) == dict(expected)
    assert fit_graph_set(path, clinic, co.Laplace()).model == "laplace on a set of graphs"
    cli("learn", *CLINIC, "--output", path)
    assert [fit_graph_set(other, clinic, None) for other in (path, "[a][b|a]", "example:clinic.bif")] == [None] * 3


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--ess", "1;2"), "commas"),
        (("--stream", "--json"), "one of the two"),
        (("--output", "set.bif"), ".json"),
        (("--score", "bds", "--ess", "1,2"), "Only BDeu"),
        (("--method", "admissible", "--gamma", "0.1"), "takes no gamma"),
    ],
)
def test_bad_input(cli, flags, message):
    outcome = cli("graphs", *CLINIC, *flags)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
