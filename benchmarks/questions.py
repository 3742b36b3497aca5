"""Contrasts against their reference values, and contrasts and marginals on alarm.

python -m benchmarks.questions DATA_FOLDER [reference] [alarm] [marginals]
"""

import argparse
import csv
import time
from pathlib import Path

import networkx as nx
import numpy as np

import credalopt as co

PARTS = {}


def part(function):
    PARTS[function.__name__] = function
    return function


def timed(call, *arguments, **options):
    """The result, and the seconds of processor time on all cores together."""
    began = time.process_time()
    return call(*arguments, **options), time.process_time() - began


def width_ratio(found):
    attained = found.upper_attained - found.lower_attained
    return 1.0 if found.exact else (found.upper - found.lower) / attained if attained else np.inf


def reference_cases(folder):
    data = co.read_data(folder / "gaps/complete.csv")
    with open(folder / "gaps/contrasts.csv") as file:
        for row in csv.DictReader(file):
            question = {key: row[key] for key in ("target", "state", "exposure", "exposed", "unexposed", "measure")}
            network = co.make_estimator(row["model"]).fit(data, row["graph"])
            values = float(row["lower_attained"]), float(row["upper_attained"])
            yield network, question | {"causal": bool(row["causal"])}, values


@part
def reference(folder, options):
    print("model, measure, causal, stop, status, ratio, miss, holds, seconds, processor seconds")
    for network, question, (least, most) in reference_cases(folder):
        for stop in ({}, {"tol": 1e-6}):
            result, seconds = timed(network.contrast, **question, **stop, **options)
            found = result[question["measure"]]
            miss = max(abs(found.lower_attained - least), abs(found.upper_attained - most))
            holds = found.lower <= least + 1e-8 and most - 1e-8 <= found.upper
            cells = network.model, question["measure"], question["causal"], "exact" if stop else "digits", result.status
            print(
                *cells, f"{width_ratio(found):.3f}, {miss:.1e}, {holds}, {result.seconds:.2f}, {seconds:.2f}", sep=", "
            )


def fitted_alarm(folder):
    truth = co.read_network(folder / "networks/alarm.bif.gz")
    return truth, co.GlobalIDM(2).fit(
        co.read_data(folder / "samples/alarm_1000.csv.gz", states=truth.graph), truth.graph
    )


def drawn_record(truth, seed):
    return truth.sample(1, seed=seed).to_frame().iloc[0]


@part
def alarm(folder, options):
    """A seeded variable and one of its descendants, in their commonest states; every other case has a stratum."""
    truth, network = fitted_alarm(folder)
    pairs = sorted((a, b) for a in truth.graph for b in nx.descendants(truth.graph, a))
    print(
        "exposure, target, given, causal, measure, status, attained, ratio, ratio of two intervals, seconds, processor"
    )
    for case in range(24):
        random = np.random.default_rng(case)
        exposure, target = pairs[random.integers(len(pairs))]
        common = {name: sorted((own := truth.probabilities(name)), key=own.get)[::-1] for name in (exposure, target)}
        others = sorted(set(truth.graph) - {exposure, target} - nx.descendants(truth.graph, exposure))
        given = dict(drawn_record(truth, case)[random.choice(others, case % 2)])
        measure, causal = ("difference", "ratio", "odds-ratio")[case % 3], case % 4 > 1
        groups = {"exposure": exposure, "exposed": common[exposure][1], "unexposed": common[exposure][0]}
        question = {"state": common[target][0], "given": given, "measure": measure, "causal": causal} | groups
        result, seconds = timed(network.contrast, target, **question, **options)
        found, (exposed, unexposed) = result[measure], result.risks.values()
        ends = np.array([[exposed.lower, unexposed.upper], [exposed.upper, unexposed.lower]])
        ends = ends / (1 - ends) if measure == "odds-ratio" else ends
        combined = np.ptp(ends[:, 0] - ends[:, 1] if measure == "difference" else ends[:, 0] / ends[:, 1])
        print(
            *(exposure, target, " ".join(given), causal, measure, result.status),
            f"[{found.lower_attained:.5g} {found.upper_attained:.5g}], {width_ratio(found):.3f}",
            f"{combined / (found.upper_attained - found.lower_attained):.2f}, {result.seconds:.2f}, {seconds:.2f}",
            sep=", ",
        )


def loose_ratios(bounds):
    """Of the states that are wider than both 1.1 times the attained width, and that width plus 0.001."""
    loose = [
        own for own in bounds.values() if not own.upper - own.lower <= own.upper_attained - own.lower_attained + 0.001
    ]
    return [ratio for ratio in np.nan_to_num(list(map(width_ratio, loose)), nan=np.inf) if ratio > 1.1]


@part
def marginals(folder, options):
    """Five seeded findings from a drawn record: among the leaves in even cases, and anywhere in odd ones.

    The baseline is the loosest variable, asked alone with the same time.
    """
    truth, network = fitted_alarm(folder)
    network.marginals({"BP": "LOW", "HRBP": "HIGH"}, time_limit=3)  # loads the kernels
    print("findings, their probability, status, loose states, worst ratio, seconds, processor, the loosest alone")
    for case in range(100, 120):
        names = sorted(name for name in truth.graph if case % 2 or not truth.graph.out_degree(name))
        findings = list(drawn_record(truth, case)[np.random.default_rng(case).choice(names, 5, replace=False)].items())
        chances = [
            truth.probabilities(name, given=dict(findings[:k]))[state] for k, (name, state) in enumerate(findings)
        ]
        result, seconds = timed(network.marginals, dict(findings), **options)
        loose = {name: loose_ratios(bounds) for name, bounds in result.items()}
        loosest = max(loose, key=lambda name: max(loose[name], default=1))
        alone = loose[loosest] and loose_ratios(network.marginals(dict(findings), over=loosest, **options)[loosest])
        print(
            *(" ".join(f"{name}={state}" for name, state in findings), f"{np.prod(chances):.1e}", result.status),
            f"{sum(map(len, loose.values()))} of {sum(map(len, result.values()))}",
            f"{max(loose[loosest], default=1):.3f}, {result.seconds:.2f}, {seconds:.2f}, {max(alone, default=1):.3f}",
            sep=", ",
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--time-limit", type=float, default=10.0)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    for name in arguments.parts:
        PARTS[name](arguments.folder, {"time_limit": arguments.time_limit, "jobs": arguments.jobs})


if __name__ == "__main__":
    main()
