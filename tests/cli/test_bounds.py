import json
from pathlib import Path

import pytest

CLINIC = ["bounds", "example:clinic.csv", "--graph", "example:clinic.bif"]
QUERY = ["--target", "lung", "--given", "xray=yes", "--given", "fatigue=yes"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data.csv").write_text("a,b\nx,u\nx,u\nx,v\ny,v\n")


def test_the_main_job(cli):
    answer = cli(*CLINIC, *QUERY, "--json").json
    assert {key: answer[key] for key in ("target", "given", "model", "status")} == {
        "target": "lung",
        "given": {"xray": "yes", "fatigue": "yes"},
        "model": "global-idm",
        "status": "exact",
    }
    yes, no = answer["bounds"]["yes"], answer["bounds"]["no"]
    assert yes["lower"] <= yes["lower_attained"] < yes["upper_attained"] <= yes["upper"] <= yes["upper_attained"] + 1e-6
    assert no["lower"] == pytest.approx(1 - yes["upper"])
    assert set(yes["certified_by"]) == {"lower", "upper"}


def test_printed_bounds_are_rounded_outward(cli):
    line = cli("bounds", "data.csv", "--graph", "[a][b|a]", "--target", "b", "--state", "u").out.splitlines()[-1]
    lower, _, _, upper = map(float, line.split()[1:5])
    assert 1 / 3 - 1e-6 < lower < 1 / 3
    assert 2 / 3 < upper < 2 / 3 + 1e-6


def test_the_models_nest(cli):
    models = (["--model", "extreme-idm"], [], ["--polytope", "pairwise", "--tol", 1e-3], ["--model", "local-idm"])
    extreme, exact, pairwise, local = (cli(*CLINIC, *QUERY, *own, "--json").json["bounds"]["yes"] for own in models)
    for inner, outer in ((extreme, exact), (exact, pairwise), (pairwise, local)):
        assert outer["lower"] <= inner["lower_attained"] < inner["upper_attained"] <= outer["upper"]
    assert local["upper"] > exact["upper"] + 1e-3


def test_a_file_of_constraints(cli):
    Path("rules.txt").write_text("# at least half\n\nalpha(b=u) >= 0.5 s\n")
    answer = cli("bounds", "data.csv", "--graph", "[a][b|a]", "--target", "b", "--constraints", "rules.txt", "--json")
    assert (answer.json["bounds"]["u"]["lower"], answer.json["status"]) == (pytest.approx(0.5, abs=1e-6), "exact")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("data.csv --graph [a][b|a] --target c", "'c'"),
        ("data.csv --graph [a][b|a] --target a --given b=w", "'w'"),
        ("data.csv --graph [a|b][b|a] --target a", "cycle"),
        ("data.csv --graph [a][b|a] --target a --s 0", "greater than 0"),
        ("data.csv --graph [a][b|a] --target a --given a=x", "evidence"),
        ("data.csv --graph [a][b|a] --target b --model mle --given a=y --do a=x", "'a'"),
        ("three.csv --graph [a][b|a][c] --target c --model mle --given a=y --given b=u", "impossible"),
        ("empty.csv --graph [a][b|a] --target a", "empty.csv"),
        ("ragged.csv --graph [a][b|a] --target a", "line 3"),
        ("data.csv --graph [a][b|a] --target a --constraints rules.txt", "alpha(a=x) >= 3"),
        ("data.csv --graph [a][b|a] --target a --solver none", "'none'"),
        ("data.csv --graph [a][b|a] --target a --formulation none", "textbook"),
    ],
)
def test_bad_input_gets_one_message(cli, arguments, message):
    files = {"empty.csv": "", "ragged.csv": "a,b\nx,u\nx,u,u\ny,v\n", "three.csv": "a,b,c\nx,u,p\ny,v,q\nx,v,p\n"}
    for name, text in (files | {"rules.txt": "alpha(a=x) >= 3"}).items():
        Path(name).write_text(text)
    outcome = cli("bounds", *arguments.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert len(outcome.err.strip().splitlines()) == 1


@pytest.fixture
def witness(cli):
    assert cli(*CLINIC, *QUERY, "--witness", "witness.json").status == 0
    return json.loads(Path("witness.json").read_text())


def test_witnesses_verify_against_their_data(cli, witness):
    report = cli("verify", "witness.json", "example:clinic.csv", "--json").json
    assert (report["valid"], report["data_checked"], len(report["witnesses"])) == (True, True, 4)
    assert cli("sample", "example:clinic.bif", "--records", 1000, "--seed", 99, "--output", "other.csv").status == 0
    assert "not those of the data" in cli("verify", "witness.json", "other.csv").err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda claim: claim.update(value=claim["value"] + 1e-6), "claims"),
        (lambda claim: claim["prior"]["records"][0].update(weight=3), "sum to 2"),
        (lambda claim: claim["network"]["smoke"]["table"].reverse(), "'smoke'"),
        (lambda claim: claim.pop("prior"), "no witness file"),
    ],
)
def test_a_changed_witness_is_refused(cli, witness, change, message):
    change(witness["witnesses"][0])
    Path("witness.json").write_text(json.dumps(witness))
    outcome = cli("verify", "witness.json")
    assert outcome.status != 0
    assert message in outcome.err


def test_the_stored_witness_format_still_opens(cli):
    report = cli("verify", Path(__file__).parents[1] / "samples" / "witness-1.json", "data.csv", "--json").json
    assert [entry["recomputed"] for entry in report["witnesses"]] == pytest.approx([1 / 3, 2 / 3])
