"""CREPO's 756 queries (Cabañas and Antonucci 2021), beside CREMA's published times, our MILP and pyAgrum.

python benchmarks/crepo.py SHARED_DIR [--time-limit 10] [--subset 12]
"""

import argparse
import csv
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import credalopt as co

TOLERANCE = 1e-6
# The reference is rounded, and exact to this much.
REFERENCE_SLACK = 1e-8


@dataclass(frozen=True)
class Case:
    path: Path
    target: str
    given: dict
    reference: np.ndarray  # by state: lower, upper
    proved: bool
    published_seconds: float | None


def read_cases(shared):
    with open(shared / "reference" / "crepo.csv", newline="") as lines:
        return [
            Case(
                shared / "data" / "crepo" / row["file"],
                row["target"],
                dict(pair.split("=") for pair in row["given"].split()),
                np.array(row["bounds"].split(), dtype=float).reshape(-1, 2),
                bool(row["proved_by"]),
                float(row["published_ms"]) / 1000 if row["published"] else None,
            )
            for row in csv.DictReader(lines)
        ]


def ours(case, **options):
    """The bounds, and the seconds that reading and solving took."""
    started = time.perf_counter()
    bounds = co.read_network(case.path).bounds(case.target, given=case.given, **options)
    return bounds, time.perf_counter() - started


def certified(bounds):
    return np.array([[entry.lower, entry.upper] for entry in bounds.values()])


def interval_hull(case):
    """pyAgrum's loopy propagation takes only intervals, so its peers get the intervals around the rows too."""
    network = co.read_network(case.path)
    return co.SeparateNetwork.from_intervals(network.dag, [network.table_bounds(name) for name in network.dag.names])


def pyagrum_network(network, target):
    """The target becomes node 0, since the sampler of pyAgrum 3.3 was seen to fill in the bounds of that node only."""
    import pyagrum as gum

    dag, ends = network.dag, [gum.BayesNet(), gum.BayesNet()]
    for side, model in enumerate(ends):
        for name in sorted(dag.names, key=lambda name: name != target):
            model.add(f"x{name}", dag.sizes[dag.node(name)])
        for node, name in enumerate(dag.names):
            for parent in reversed(dag.parents[node]):  # pyAgrum's first parent changes fastest
                model.addArc(f"x{dag.names[parent]}", f"x{name}")
            model.cpt(f"x{name}").fillWith(network.table_bounds(name)[side].ravel().tolist())
    credal = gum.CredalNet(*ends)
    credal.intervalToCredal()
    return credal


def sampling(case, time_limit):
    import pyagrum as gum

    network = interval_hull(case)
    credal = pyagrum_network(network, case.target)
    engine = gum.CNMonteCarloSampling(credal)
    engine.setMaxTime(time_limit)
    # With no evidence at all it stops at a single network, so it gets some that says nothing.
    engine.addEvidence(0, [1.0] * len(case.reference))
    for name, state in case.given.items():
        engine.addEvidence(f"x{name}", int(state))
    engine.makeInference()
    return np.column_stack([engine.marginalMin(0).toarray(), engine.marginalMax(0).toarray()])


def loopy(case):
    """It works on binary variables, so pyAgrum codes the others in bits, with an indicator for each state."""
    import pyagrum as gum

    network = interval_hull(case)
    credal, sizes = pyagrum_network(network, case.target), dict(zip(network.dag.names, network.dag.sizes, strict=True))
    credal.approximatedBinarization()
    credal.computeBinaryCPTMinMax()
    engine = gum.CNLoopyPropagation(credal)

    def coded(name, state):
        variable, value = (f"x{name}", state) if sizes[name] == 2 else (f"x{name}-v{state}", 1)
        return credal.current_bn().idFromName(variable), value

    for name, state in case.given.items():
        engine.addEvidence(*coded(name, int(state)))
    engine.makeInference()
    states = [coded(case.target, state) for state in range(sizes[case.target])]
    return np.array([[engine.marginalMin(node)[value], engine.marginalMax(node)[value]] for node, value in states])


def timed(solve, cases):
    started = time.perf_counter()
    return [solve(case) for case in cases], time.perf_counter() - started


def report_all(cases, answers):
    seconds = np.array([spent for _, spent in answers])
    exact = np.array([bounds.exact for bounds, _ in answers])
    # Positive where our certified interval reaches past the reference.
    margins = [(certified(bounds) - c.reference) * [-1, 1] for c, (bounds, _) in zip(cases, answers, strict=True)]
    excluded = sum(margin.min() < -REFERENCE_SLACK for margin in margins)
    beyond = np.array([margin.max() > TOLERANCE + REFERENCE_SLACK for margin in margins]) & exact
    proved = np.array([case.proved for case in cases])
    print(
        f"{exact.sum()} of {len(cases)} queries exact, in {seconds.sum():.1f} s; the slowest took {seconds.max():.2f} s"
    )
    print(f"{excluded} exclude a reference value; {(beyond & proved).sum()} differ from a proved one")
    print(f"{(beyond & ~proved).sum()} of the {(~proved).sum()} unproved references are narrower than the exact answer")
    answered = np.array([case.published_seconds is not None for case in cases])
    published, spent = sum(case.published_seconds or 0 for case in cases), seconds[answered].sum()
    print(f"the {answered.sum()} that CREMA answered: {spent:.1f} s; it published {published:.0f} s, on other hardware")


def report_peer(name, cases, solve, solve_exactly):
    (answers, spent), (truths, own) = timed(solve, cases), timed(solve_exactly, cases)
    # An answer that is no number counts as an error of 1.
    errors = [
        np.nan_to_num(np.abs(ends - certified(truth)).max(), nan=1) for ends, truth in zip(answers, truths, strict=True)
    ]
    right = sum(error <= 2 * TOLERANCE for error in errors)
    print(
        f"{name}: {right} of {len(cases)} right, mean error {np.mean(errors):.4f}, largest {max(errors):.4f}; "
        f"{spent:.2f} s, {spent / own:.1f} times ours ({sum(truth.exact for truth in truths)} exact)",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--time-limit", type=float, default=10.0, help="seconds for each query")
    parser.add_argument("--subset", type=int, default=12, help="how many queries the peers get")
    parser.add_argument("--peer-time-limit", type=float, default=5.0)
    arguments = parser.parse_args()
    cases = read_cases(arguments.shared)
    ours(cases[1])  # loads the compiled kernels
    answers = [ours(case, time_limit=arguments.time_limit) for case in cases]
    report_all(cases, answers)

    def on_vertices(case, **options):
        return ours(case, **options)[0]

    def on_intervals(case):
        return interval_hull(case).bounds(case.target, given=case.given)

    def milp(case):
        return certified(on_vertices(case, solver="highs", time_limit=limit))

    limit = arguments.peer_time_limit
    subset = [cases[index] for index in np.random.default_rng(0).permutation(len(cases))[: arguments.subset]]
    if subset:
        report_peer("our MILP on HiGHS", subset, milp, on_vertices)
        report_peer("pyAgrum's sampling, on intervals", subset, lambda case: sampling(case, limit), on_intervals)
        report_peer("pyAgrum's loopy propagation, on intervals", subset, loopy, on_intervals)


if __name__ == "__main__":
    main()
