"""Scores of every graph on four variables, from the formulas."""

import math
from functools import cache

import numpy as np
import pandas as pd

from tests.oracles.graphs import all_dags, arcs

NAMES = "abcd"
TIE = 1e-6


def random_data(seed):
    """Few records, with copies and one-state columns now and then, so that different classes tie."""
    random = np.random.default_rng(seed)
    records = random.choice([3, 8, 25, 60])
    columns = [random.integers(2, size=records)]
    for _ in NAMES[1:]:
        noisy = random.random(records) < random.choice([0, 0.15, 0.15, 0.4, 1])
        derived = np.sum([column for column in columns if random.random() < 0.6] or [columns[-1]], axis=0) % 3
        columns.append(np.where(noisy, random.integers(random.integers(1, 4), size=records), derived))
    return pd.DataFrame(dict(zip(random.permutation(list(NAMES)).tolist(), columns, strict=True)))


def row_evidence(row, weight):
    return sum(math.lgamma(weight + n) - math.lgamma(weight) for n in row) - (
        math.lgamma(weight * len(row) + sum(row)) - math.lgamma(weight * len(row))
    )


def bdeu(ess):
    return lambda row, configurations: row_evidence(row, ess / configurations / len(row))


def best_of(alphas):
    return lambda row, _: max(row_evidence(row, alpha) for alpha in alphas)


def log_likelihood(row, _):
    return sum(n * math.log(n / sum(row)) for n in row if n)


def graph_scores(data, row_score, max_parents=3):
    """The score of each graph, by its set of arcs."""
    records, states = data.to_dict("records"), {name: sorted(set(data[name])) for name in data}

    @cache
    def local(child, parents):
        rows = {}
        for record in records:
            row = rows.setdefault(tuple(record[parent] for parent in parents), [0] * len(states[child]))
            row[states[child].index(record[child])] += 1
        return sum(row_score(row, math.prod(len(states[parent]) for parent in parents)) for row in rows.values())

    return {
        arcs(graph): sum(local(child, tuple(graph.pred[child])) for child in graph)
        for graph in all_dags(NAMES)
        if max(degree for _, degree in graph.in_degree) <= max_parents
    }


def within(scores, slack):
    best = max(scores.values())
    return {key: score for key, score in scores.items() if score >= best - slack - TIE}


def joint(network, do=()):
    """The joint table of a Bayesian network or a witness, without the tables of the nodes in `do`."""
    dag, operands = network.dag, []
    for node, table in enumerate(network.tables):
        operands += [np.ones(dag.sizes[node]), [node]] if node in do else [table, list(dag.family(node))]
    return np.einsum(*operands, list(range(len(dag))))
