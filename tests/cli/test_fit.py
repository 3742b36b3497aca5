import pytest

GRAPH = ["--graph", "[a][b|a]"]
RECORDS = ["x,u", "x,u", "x,v", "y,w", "y,u", "x,u"]


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, records in (("all.csv", RECORDS), ("first.csv", RECORDS[:4]), ("rest.csv", RECORDS[4:])):
        (tmp_path / name).write_text("\n".join(["a,b", *records]))
    return "all.csv"


def test_it_prints_intervals_and_counts(cli, data):
    row = cli("fit", data, *GRAPH, "--s", 1, "--json").json["tables"]["b"]["rows"][0]
    assert row == {"given": {"a": "x"}, "lower": [0.6, 0.2, 0], "upper": [0.8, 0.4, 0.2], "counts": [3, 1, 0]}
    assert "[0.000000, 0.200000]   3, 1, 0" in cli("fit", data, *GRAPH, "--s", 1).out


@pytest.mark.parametrize(
    "model",
    [
        "",
        "--model local-bounded-idm --floor 0.5",
        "--model issdm --s-values 1,4",
        "--model likelihood --family idm --s 3 --gamma 0.5",
        "--model dirichlet --prior 0.3",
    ],
)
def test_a_saved_model_gives_the_same_bounds(cli, data, model):
    assert cli("fit", data, *GRAPH, *model.split(), "--output", "model.json").status == 0
    asked = ["--target", "b", "--state", "u", "--tol", 1e-4, "--json"]
    assert (
        cli("bounds", "model.json", *asked).json["bounds"]
        == cli("bounds", data, *GRAPH, *model.split(), *asked).json["bounds"]
    )


def test_a_prior_network_is_read_and_saved(cli, data):
    cli("fit", data, *GRAPH, "--model", "laplace", "--output", "prior.bif")
    fitted = cli(
        "fit", data, *GRAPH, "--model", "prior-network", "--prior-network", "prior.bif", "--output", "m.json", "--json"
    )
    assert fitted.json["tables"]["a"]["rows"][0]["lower"][0] == pytest.approx((4 + 2 * 5 / 8) / 8)
    assert cli("fit", "m.json", "--json").json["tables"] == fitted.json["tables"]


def test_updating_equals_fitting_at_once(cli, data):
    cli("fit", "first.csv", *GRAPH, "--output", "model.json")
    assert cli("fit", "rest.csv", "--update", "model.json", "--json").json == cli("fit", data, *GRAPH, "--json").json
    assert "leave out" in cli("fit", "rest.csv", "--update", "model.json", "--s", 3).err


@pytest.mark.parametrize("model", ["global-idm", "issdm", "likelihood"])
def test_a_coupled_model_is_widened_only_on_request(cli, data, tmp_path, model):
    arguments = ["fit", data, *GRAPH, "--model", model, "--output", "model.uai"]
    refused = cli(*arguments)
    assert (refused.status, refused.out) == (2, "")
    assert "--separate" in refused.err
    assert not (tmp_path / "model.uai").exists()
    assert not cli(*arguments, "--separate", "--json").json["coupled"]
    assert (tmp_path / "model.uai").read_text().startswith("V-CREDAL")


def test_the_maximum_entropy_network_can_be_saved_as_a_precise_one(cli, data):
    found = cli("fit", data, *GRAPH, "--maximum-entropy", "--output", "one.bif", "--json").json
    assert found["maximum_entropy"]["proved"]
    bounds = cli("bounds", "one.bif", "--target", "a", "--json").json["bounds"]["x"]
    assert bounds["upper"] == pytest.approx(found["tables"]["a"]["rows"][0]["lower"][0])
