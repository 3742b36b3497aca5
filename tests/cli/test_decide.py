import pytest

import credalopt as co

DECIDE = ("decide", "example:clinic.csv", "--graph", "[lung][xray|lung]", "--model", "local-idm", "--target", "lung")
ACTIONS = ("--action", "scan:no=-1,yes=-2", "--action", "wait: no=0, yes=-20.5")


def test_states_and_robustness(cli):
    answer = cli(*DECIDE, "--given", "xray=no", "--robustness", "--json").json
    assert (answer["kept"], answer["beaten_by"], answer["status"]) == (["no"], {"yes": "no"}, "exact")
    for end, kept in [("holds_at", ["no"]), ("fails_at", ["no", "yes"])]:
        assert cli(*DECIDE, "--given", "xray=no", "--s", answer["robustness"][end], "--json").json["kept"] == kept
    assert "beaten by no" in cli(*DECIDE, "--given", "xray=no").out


def test_contamination(cli):
    options = (
        "decide",
        "example:clinic.bif",
        "--target",
        "lung",
        "--do",
        "smoke=yes",
        "--epsilon",
        0.9,
        "--robustness",
    )
    answer = cli(*options, "--json").json
    expected = co.robustness(co.read_network("example:clinic.bif"), "lung", do={"smoke": "yes"})
    assert (len(answer["kept"]), answer["robustness"]["holds_at"]) == (2, expected.holds_at)
    assert "The choice no holds at epsilon" in cli(*options).out


@pytest.mark.parametrize(("xray", "best"), [("yes", "scan"), ("no", "wait")])
def test_utilities_from_flags_or_a_file(cli, tmp_path, xray, best):
    path = tmp_path / "utilities.csv"
    path.write_text("action;Yes;No\nscan;-2;-1\n\nwait;-20,5;0\n")
    for utilities in (ACTIONS, ("--utilities", path)):
        assert cli(*DECIDE, "--given", f"xray={xray}", *utilities, "--json").json["kept"] == [best]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",no,yes\nscan,1,2\nwait,2,1\n", "first column must hold the actions"),
        ("action,no,yes\nscan,1,2\nscan,2,1\n", "listed twice"),
        ("action,no,yes\nscan,1,\nwait,2,1\n", "line 2"),
        ("state,scan,wait\nno,1,2\nyes,2,1\n", "one row for each action"),
    ],
)
def test_bad_utility_files(cli, tmp_path, text, message):
    (tmp_path / "u.csv").write_text(text)
    outcome = cli(*DECIDE, "--utilities", tmp_path / "u.csv")
    assert outcome.status == 2
    assert message in outcome.err


@pytest.mark.parametrize("options", [("--action", "scan"), ACTIONS[:2] * 2, (*ACTIONS, "--utilities", "u.csv")])
def test_bad_actions(cli, options):
    assert cli(*DECIDE, *options).status == 2
