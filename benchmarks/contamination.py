"""Robustness of a classic network: every marginal, and random diagnoses, beside the relaxation with no search.

python benchmarks/contamination.py SHARED_DIR [--network alarm] [--epsilon 0.05] [--queries 16] [--time-limit 10]
"""

import argparse
import time
from pathlib import Path

import numpy as np

import credalopt as co


def diagnoses(network, count, seed):
    """Queries about an inner variable, given 1 to 8 leaves of a record drawn from the network."""
    dag, random = network.dag, np.random.default_rng(seed)
    inner = sorted({parent for parents in dag.parents for parent in parents})
    leaves = [node for node in range(len(dag)) if node not in inner]
    for index, record in enumerate(network.sample(count, seed=seed).codes):
        target, observed = random.choice(inner), random.choice(leaves, min(1 + index % 8, len(leaves)), replace=False)
        yield dag.names[target], {dag.names[node]: dag.variables[node].states[record[node]] for node in observed}


def width_ratio(bounds, attained):
    """Certified over attained width, for the state where that is largest."""
    widths = {state: entry.upper_attained - entry.lower_attained for state, entry in attained.items()}
    return max(((bounds[state].upper - bounds[state].lower) / w for state, w in widths.items() if w > 0), default=1.0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--network", default="alarm")
    parser.add_argument("--epsilon", type=float, default=0.05)
    parser.add_argument("--queries", type=int, default=16)
    parser.add_argument("--time-limit", type=float, default=10.0, help="seconds for each query")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    precise = co.read_network(arguments.shared / "data" / "networks" / f"{arguments.network}.bif.gz")
    network, limit = co.contaminate(precise, arguments.epsilon), arguments.time_limit
    network.bounds(network.dag.names[network.dag.order[-1]], time_limit=0)  # loads the compiled kernels

    started = time.perf_counter()
    exact = sum(network.bounds(name, time_limit=limit).exact for name in network.dag.names)
    print(f"{exact} of {len(network.dag)} marginals exact, in {time.perf_counter() - started:.2f} s together")

    print(f"{'target':<16}{'observed':>9}{'seconds':>9}  {'status':<12}{'width ratio':>12}{'with no search':>16}")
    ratios, baselines, exact = [], [], 0
    for target, given in diagnoses(precise, arguments.queries, arguments.seed):
        bounds = network.bounds(target, given=given, time_limit=limit)
        ratios.append(width_ratio(bounds, bounds))
        baselines.append(width_ratio(network.bounds(target, given=given, time_limit=0), bounds))
        exact += bounds.exact
        figures = f"{bounds.seconds:>9.2f}  {bounds.status:<12}{ratios[-1]:>12.4f}{baselines[-1]:>16.4f}"
        print(f"{target:<16}{len(given):>9}{figures}", flush=True)
    print(
        f"{exact} of {len(ratios)} conditionals exact; certified over attained width at most {max(ratios):.4f}, "
        f"against {max(baselines):.4f} with no search"
    )


if __name__ == "__main__":
    main()
