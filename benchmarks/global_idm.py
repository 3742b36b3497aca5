"""Bounds under the global IDM, beside SCIP on the scaled and the textbook formulation.

python benchmarks/global_idm.py SHARED_DIR [--only reference,drawn,wide] [--seconds 10] [--no-scip]

Times are wall seconds for both bounds of one state, on all cores, after compilation. A ratio is the certified width
over the widest attained one that any method found. The drawn queries and their samples come from a fixed seed.
"""

import argparse
import csv
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np

import credalopt as co
from credalopt.cli.printing import print_table
from credalopt.cli.solver_noise import without_solver_noise

COARSE_GAP = 1e-4
METHODS = {
    "search": {},
    "scip scaled": {"solver": "scip", "formulation": "scaled"},
    "scip textbook": {"solver": "scip", "formulation": "textbook"},
}


@dataclass
class Case:
    name: str
    records: int
    network: co.CredalNetwork
    question: dict
    reference: dict | None = None


@dataclass
class Run:
    """Seconds are infinite for a gap that was not reached."""

    found: co.Interval
    coarse_seconds: float
    exact_seconds: float


def reference_cases(shared):
    with open(shared / "reference" / "global_idm.csv") as file:
        for line in csv.DictReader(file):
            graph = co.read_graph(shared / "data" / "networks" / line["graph"])
            data = co.read_data(shared / "data" / "samples" / line["data"], states=graph)
            given = dict(pair.split("=") for pair in line["given"].split())
            name, records = line["data"].removesuffix(".csv.gz").split("_")
            question = {"target": line["target"], "state": line["state"], "given": given}
            yield Case(name, int(records), co.GlobalIDM(float(line["s"])).fit(data, graph), question, line)


def drawn_questions(truth, frame, random):
    """Of the variables with the most ancestors: the marginal of one, and a diagnosis from two, in a record's states."""
    dag = truth.dag
    deepest = sorted(range(len(dag)), key=lambda node: len(dag.ancestors([node])))[-max(3, len(dag) // 5) :]
    first, *others = random.choice(deepest, 3, replace=False).tolist()
    cause = random.choice(sorted(set(dag.ancestors(others)) - set(others)))
    marginal, target, *observed = (dag.names[node] for node in (first, cause, *others))
    record = frame.iloc[random.integers(len(frame))]
    yield {"target": marginal, "state": record[marginal], "given": {}}
    yield {"target": target, "state": record[target], "given": {name: record[name] for name in observed}}


def drawn_cases(shared, names, sizes):
    random = np.random.default_rng(0)
    for name in names:
        truth = co.read_network(shared / "data" / "networks" / f"{name}.bif.gz")
        for records in sizes:
            data = truth.sample(records, seed=int(random.integers(1000)))
            network = co.GlobalIDM(2).fit(data, truth.dag)
            for question in drawn_questions(truth, data.to_frame(), random):
                yield Case(name, records, network, question)


def run(case, method, seconds):
    def bound(**tolerances):
        with without_solver_noise(method):
            result = case.network.bounds(**case.question, **METHODS[method], **tolerances, time_limit=seconds)
        return result[case.question["state"]], result.seconds if result.exact else math.inf

    try:
        found, coarse_seconds = bound(tol=COARSE_GAP, rel_tol=math.inf)
    except co.LimitError:
        return None
    if coarse_seconds == math.inf and method != "search":
        return Run(found, math.inf, math.inf)
    found, exact_seconds = bound()
    return Run(found, coarse_seconds, exact_seconds)


def ratio(found, runs):
    lowest, highest = attained_range(runs)
    return (found.upper - found.lower) / max(highest - lowest, 1e-300)


def attained_range(runs):
    found = [run.found for run in runs.values() if run]
    return np.nanmin([f.lower_attained for f in found]), np.nanmax([f.upper_attained for f in found])


def faults(case, runs):
    """Where our answer contradicts another method or the reference, or falls short of the reference."""
    found, (lowest, highest) = runs["search"].found, attained_range(runs)
    excesses = {"cuts off a witness": max(found.lower - lowest, highest - found.upper) - 1e-9}
    for method, other in runs.items():
        if other:
            excess = max(other.found.lower - found.lower_attained, found.upper_attained - other.found.upper)
            excesses[f"beyond {method}"] = excess - 1e-6
    if case.reference:
        low, high, floor, ceiling = (
            float(case.reference[f"{side}_{kind}"]) for kind in ("attained", "certified") for side in ("lower", "upper")
        )
        excesses["excludes reference"] = max(found.lower - low, high - found.upper) - 1e-8
        excesses["wider than reference"] = max(floor - found.lower, found.upper - ceiling) - 1e-5
        excesses["attains less"] = max(found.lower_attained - low, high - found.upper_attained) - 1e-5
    return ", ".join(f"{fault} ({excess:.0e})" for fault, excess in excesses.items() if excess > 0)


def shown(seconds):
    return f"{seconds:.3f}" if seconds < math.inf else "-"


def summary(label, method, results):
    own = [(runs[method], runs) for runs in results if runs[method]]
    ratios = [ratio(run.found, runs) for run, runs in own] or [math.nan]
    slower = [run.exact_seconds / runs["search"].exact_seconds for run, runs in own if run.exact_seconds < math.inf]
    coarse = sum(run.coarse_seconds < math.inf for run, _ in own)
    times = f"{geometric_mean(slower):.1f}" if slower and min(slower) > 0 else "-"
    counts = len(results), len(results) - len(own), coarse, len(slower), sum(ratio <= 1.25 for ratio in ratios)
    return label, method, *counts, f"{median(ratios):.3f}", f"{max(ratios):.3f}", times


def compare(title, cases, methods, seconds):
    lines, by_size = [], {}
    for case in cases:
        runs = {method: run(case, method, seconds) for method in methods}
        by_size.setdefault(case.records, []).append(runs)
        cells = [case.name, case.records, case.question["target"], len(case.question["given"])]
        for own in runs.values():
            if own:
                cells += [f"{ratio(own.found, runs):.3f}", shown(own.coarse_seconds), shown(own.exact_seconds)]
            else:
                cells += ["refused", "-", "-"]
        lines.append((*cells, faults(case, runs)))
        print(*lines[-1], file=sys.stderr, flush=True)
    columns = [column for method in methods for column in (f"{method}: ratio", f"to {COARSE_GAP:g}", "to exact")]
    print_table(("network", "records", "target", "given", *columns, "faults"), lines, title=title)
    header = ("records", "method", "queries", "refused", f"within {COARSE_GAP:g}", "exact", "ratio ≤ 1.25")
    print_table(
        (*header, "median ratio", "worst", "time / ours, where exact"),
        [summary(size, method, results) for size, results in sorted(by_size.items()) for method in methods],
    )


def whole_commands(shared, seconds):
    """Each query in a process of its own, for its memory and its whole time."""
    lines = []
    for case in drawn_cases(shared, ("alarm", "hailfinder", "win95pts", "water", "andes"), (1000,)):
        target, state, given = case.question.values()
        with tempfile.TemporaryDirectory() as folder:
            co.write_network(case.network, model := Path(folder, "model.json"))
            command = [
                Path(sys.executable).with_name("credalopt"),
                "bounds",
                model,
                "--json",
                f"--time-limit={seconds}",
            ]
            command += [f"--target={target}", f"--state={state}", *(f"--given={n}={s}" for n, s in given.items())]
            started = time.perf_counter()
            with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
                answer, usage = json.load(process.stdout), os.wait4(process.pid, 0)[2]
        found, whole = answer["bounds"][state], time.perf_counter() - started
        widths = found["upper"] - found["lower"], found["upper_attained"] - found["lower_attained"]
        costs = f"{answer['seconds']:.1f}", f"{whole:.1f}", usage.ru_maxrss // 1024
        lines.append((case.name, target, len(given), answer["status"], f"{widths[0] / widths[1]:.3f}", *costs))
    header = ("network", "target", "given", "status", "ratio", "solving", "whole command", "MB at most")
    print_table(header, lines, title="Wide networks, 1,000 records")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--only", default="reference,drawn,wide")
    parser.add_argument("--seconds", type=float, default=10, help="the time limit of each query")
    parser.add_argument("--no-scip", action="store_true")
    options = parser.parse_args()
    methods = ["search"] if options.no_scip else list(METHODS)
    for method in methods:
        run(next(reference_cases(options.shared)), method, 1)  # loads kernels and libraries
    if "wide" in options.only:  # first, since a child's peak memory is reported as no less than its parent's
        whole_commands(options.shared, options.seconds)
    if "reference" in options.only:
        compare("Reference queries", reference_cases(options.shared), methods, options.seconds)
    if "drawn" in options.only:
        cases = drawn_cases(options.shared, ("asia", "sachs", "child", "alarm", "insurance"), (300, 3000))
        compare("Drawn queries", cases, methods, options.seconds)


if __name__ == "__main__":
    main()
