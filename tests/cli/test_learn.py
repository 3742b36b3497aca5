import pytest

import credalopt as co

CLINIC = "example:clinic.csv"


@pytest.fixture(scope="module")
def clinic():
    return co.read_data(CLINIC)


def test_json_and_table(cli, clinic):
    answer, expected = cli("learn", CLINIC, "--json").json, co.learn_structure(clinic)
    assert (answer["status"], answer["score"], answer["bound"]) == ("exact", expected.score, expected.bound)
    assert answer["parents"] == {name: list(parents) for name, parents in expected.parents.items()}
    printed = cli("learn", CLINIC).out
    assert "proved optimal" in printed
    assert printed.splitlines()[-1] == expected.model_string


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        (["--score", "BIC", "--max-parents", 1], {"score": co.BIC(), "max_parents": 1}),
        (["--score", "bds", "--ess", 20], {"score": co.BDs(20)}),
        (["--score", "fixed-alpha", "--alpha", 0.5, "--solver", "highs", "--jobs", 1], {"score": co.FixedAlpha(0.5)}),
        (["--tier", "xray, ecg", "--tier", "lung"], {"constraints": co.Constraints(tiers=[["xray", "ecg"], ["lung"]])}),
    ],
)
def test_flags(cli, clinic, flags, options):
    assert cli("learn", CLINIC, *flags, "--json").json["score"] == pytest.approx(
        co.learn_structure(clinic, **options).score
    )


def test_arcs_and_links_are_two_words(cli):
    flags = "--require ecg age --require=xray age --forbid lung xray --require-link ecg xray --forbid-link heart ecg"
    graph = co.read_graph(cli("learn", CLINIC, *flags.split(), "--json").json["model_string"])
    assert {("ecg", "age"), ("xray", "age")} <= set(graph.edges)
    assert not {("lung", "xray"), ("heart", "ecg"), ("ecg", "heart")} & set(graph.edges)
    assert graph.to_undirected().has_edge("ecg", "xray")
    refused = cli("learn", CLINIC, "--require", "age", "--ess", "2")
    assert refused.status == 2
    assert "takes two names" in refused.err


def test_outputs(cli, clinic, tmp_path):
    paths = [tmp_path / name for name in ("g.json", "g.dot", "g.txt", "g.bif")]
    learned = cli("learn", CLINIC, "--ess", 3, "--json", *(f"--output={path}" for path in paths))
    (tmp_path / "printed.json").write_text(learned.out)
    graph = co.read_graph(learned.json["model_string"])
    for path in (*paths, tmp_path / "printed.json"):
        assert set(co.read_graph(path).edges) == set(graph.edges)
    for saved, fitted in zip(
        co.read_network(paths[-1]).tables, co.BDeuPrior(s=3).fit(clinic, graph).tables, strict=True
    ):
        assert saved == pytest.approx(fitted)


def test_saved_scores_give_the_same_optimum(cli, tmp_path):
    first = cli("learn", CLINIC, "--write-scores", tmp_path / "s.jkl", "--slack", 3, "--json").json
    again = cli("learn", tmp_path / "s.jkl", "--json").json
    assert again["score"] == pytest.approx(first["score"])
    assert again["parent_sets"] > first["parent_sets"]
    for flags in (["--ess", 2], ["--no-header"], ["--output", tmp_path / "g.bif"]):
        refused = cli("learn", tmp_path / "s.jkl", *flags)
        assert (refused.status, "holds scores" in refused.err) == (2, True)


def test_other_data_formats(cli, tmp_path):
    records = "0,0\n1,1\n" * 5
    files = {
        "d.csv": records,
        "d.dat": "0 1\n2 2\n" + records.replace(",", " "),
        "d.arff": "@relation r\n@attribute 0 {0,1}\n@attribute 1 {0,1}\n@data\n" + records,
    }
    answers = []
    for name, text in files.items():
        (tmp_path / name).write_text(text)
        answers.append(cli("learn", tmp_path / name, "--json", *["--no-header"] * (name == "d.csv")).json)
    assert {(answer["score"], answer["model_string"]) for answer in answers} == {(answers[0]["score"], "[0][1|0]")}


def test_no_time_still_gives_a_graph_and_a_bound(cli, clinic, tmp_path):
    outcome = cli("learn", CLINIC, "--time-limit", 0, "--write-scores", tmp_path / "s.jkl", "--json")
    assert outcome.json["status"] == "time_limit"
    assert outcome.json["score"] < co.learn_structure(clinic).score < outcome.json["bound"]
    assert "not written" in outcome.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--output", "g.png"], "Cannot tell the format"),
        (["--output", "nowhere/g.json"], "no such folder"),
        (["--write-scores", "s.txt"], ".jkl"),
        (["--slack", 1], "--write-scores"),
        (["--solver", "hihgs"], "hihgs"),
        (["--solver", "cvxpy:CLARABEL"], "integer"),
        (["--formulation", "compact"], "Unknown formulation"),
        (["--score", "k2", "--ess", 2], "takes no ess"),
        (["--tier", "age,smoker"], "Did you mean 'smoke'"),
    ],
)
def test_bad_flags(cli, flags, message):
    outcome = cli("learn", CLINIC, *flags)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
