import re
from dataclasses import replace

import numpy as np
import pyscipopt
import pytest

from credalopt_solvers import SolverRefusal, write_problem
from tests.solvers import problems

LINEAR_OR_QUADRATIC = {
    "maximum": (problems.small_lp(), 18),
    "minimum": (problems.small_lp(maximize=False), -18),
    "milp": problems.knapsack(offset=-7),
    "products": (problems.ratio_of_products(0.5), 1 / 3),
    "square": (problems.two_hills(), 4),
}
CASES = [(name, suffix) for name in LINEAR_OR_QUADRATIC for suffix in (".lp", ".mps", ".nl")]


def read_back(problem, path):
    """Solve the file with SCIP, and return its optimum and its point in our order."""
    names = write_problem(problem, path)
    if path.suffix == ".nl":
        path.with_suffix(".col").write_text("".join(f"v{position}\n" for position in range(len(names))))
    model = pyscipopt.Model()
    model.hideOutput()
    model.readProblem(str(path))
    model.setParam("limits/absgap", 1e-6)
    model.optimize()
    values = {names[v.name]: model.getVal(v) for v in model.getVars() if v.name in names}
    return model.getObjVal(), np.array([values[name] for name in problem.column_names()])


@pytest.mark.parametrize(("name", "suffix"), [*CASES, ("logs", ".nl"), ("entropies", ".nl")])
def test_file_reads_back_to_the_same_optimum_and_point(tmp_path, name, suffix):
    problem, optimum = {**LINEAR_OR_QUADRATIC, "logs": problems.likelihood(), "entropies": problems.entropy()}[name]
    value, point = read_back(problem, tmp_path / f"model{suffix}")
    assert value == pytest.approx(optimum, abs=1e-4)
    assert problem.violation(point) < 1e-5
    assert problem.objective_at(point) == pytest.approx(optimum, abs=1e-4)


@pytest.mark.parametrize("suffix", [".lp", ".MPS"])
def test_highs_reads_a_milp_back(tmp_path, suffix):
    import highspy

    problem, optimum = problems.knapsack(offset=-7)
    write_problem(problem, tmp_path / f"model{suffix}")
    highs = highspy.Highs()
    highs.silent()
    highs.readModel(str((tmp_path / f"model{suffix}").rename(tmp_path / f"copy{suffix.lower()}")))
    highs.run()
    assert highs.getObjectiveValue() == pytest.approx(optimum)


def test_users_names_stay_out_of_the_file(tmp_path):
    problem = replace(problems.small_lp(), blocks={"a\nend <= é": np.arange(4)})
    names = write_problem(problem, tmp_path / "model.lp")
    assert sorted(names.values()) == problem.column_names()
    assert all(re.fullmatch(r"x\d+", name) for name in names)


@pytest.mark.parametrize(
    ("name", "message"), [("model.lp", "only a .nl"), ("model.txt", "must end in"), ("no/model.nl", "No such file")]
)
def test_refusal_loses_nothing(tmp_path, name, message):
    (tmp_path / "model.lp").write_text("earlier")
    with pytest.raises(SolverRefusal, match=message):
        write_problem(problems.likelihood()[0], tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
