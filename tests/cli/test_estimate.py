import pytest


@pytest.mark.parametrize(
    "counts", [["3", "4", "0"], ["3,4,0"], ["3, 4, 0"], ["3,", "4,", "0"], ["3 4 0"], ["0=3", "1=4", "2=0"]]
)
def test_counts_as_people_type_them(cli, counts):
    (found,) = cli("estimate", *counts, "--s", 1, "--json").json["estimates"]
    assert found["bounds"]["1"] == {"lower": 0.5, "upper": 0.625, "exact": True}


def test_models_side_by_side(cli):
    arguments = ["rain=2", "sun=8", "--model", "idm,laplace", "--model", "likelihood", "--s", 1, "--gamma", 0.15]
    arguments += ["--between", 0, 0.5, "--credible", 0.9, "--maximum-entropy"]
    idm, laplace, cut = cli("estimate", *arguments, "--json").json["estimates"]
    assert idm["maximum_entropy"]["rain"] == pytest.approx(3 / 11)
    assert idm["credible"] is None
    assert laplace["credible"]["rain"][0] < 0.25 < laplace["credible"]["rain"][1]
    assert cut["between"]["rain"] == {"lower": 1, "upper": 1, "exact": True}
    assert "[0.181818, 0.272728]   0.250000   [0.036872, 0.497462]" in cli("estimate", *arguments).out


def test_notes(cli):
    assert "undefined, since" in cli("estimate", 0, 0, "--model", "mle").out
    assert "attained by a local search" in cli("estimate", 3, 1, "--model", "issdm", "--confusion", ".9,.1/.2,.8").out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["3,-4"], "0 or more"),
        (["1,000", "20"], "is no count"),
        (["a=1", "a=2"], "two counts"),
        (["3,4", "--model", "idm,mle", "--gamma", "0.5"], "None of the models"),
        (["3,4", "--credible", "0.9"], "needs one prior"),
        (["3,4", "--between", "0.6", "0.2"], "low end first"),
    ],
)
def test_bad_input(cli, arguments, message):
    outcome = cli("estimate", *arguments)
    assert outcome.status == 2
    assert message in outcome.err
