"""Local scores from the textbook formulas, and the best graph by trying every acyclic one."""

import math
from collections import Counter
from functools import cache
from itertools import combinations, permutations, product

import numpy as np

import credalopt as co

SCORES = [co.BDeu(2.5), co.BDs(0.7), co.K2(), co.FixedAlpha(0.3), co.BIC(), co.AIC(), co.LogLikelihood()]


def random_data(seed, variable_count, *, weighted=False):
    """Dependent columns, some of them copies or constant, with unseen states and one-state variables."""
    random = np.random.default_rng(seed)
    record_count, columns = random.choice([1, 6, 30, 300]), []
    for _ in range(variable_count):
        column = sum(earlier for earlier in columns if random.random() < 0.5) + np.zeros(record_count, dtype=int)
        noisy = random.random(record_count) < (random.choice([0, 0.1, 0.3, 1]) if columns else 1)
        columns.append(np.where(noisy, random.integers(3, size=record_count), column) % random.choice([1, 2, 2, 3, 3]))
    variables = [
        co.Variable(f"v{number}", tuple(range(column.max() + 1 + (random.random() < 0.2))))
        for number, column in enumerate(columns)
    ]
    weights = (
        random.choice([0.25, 1.0, 1 / 3, 7.0], record_count) + (np.arange(record_count) == 0) if weighted else None
    )
    return co.Dataset(tuple(variables), np.array(columns, dtype=np.int32).T, weights)


def local_score(data, score, child, parents):
    cells, rows = Counter(), Counter()
    for record, weight in zip(
        data.codes.tolist(), [1] * len(data) if data.weights is None else data.weights, strict=True
    ):
        row = tuple(record[parent] for parent in parents)
        cells[row, record[child]] += weight
        rows[row] += weight
    states, configurations = data.variables[child].size, math.prod(data.variables[node].size for node in parents)
    match score:
        case co.BDeu(ess):
            alpha = ess / states / configurations
        case co.BDs(ess):
            alpha = ess / states / len(rows)
        case co.FixedAlpha(alpha):
            pass
        case co.K2():
            alpha = 1
        case _:
            cost = {co.BIC(): math.log(rows.total()) / 2, co.AIC(): 1, co.LogLikelihood(): 0}[score]
            fit = sum(count * math.log(count / rows[row]) for (row, _), count in cells.items())
            return fit - cost * configurations * (states - 1)
    return sum(math.lgamma(alpha + count) - math.lgamma(alpha) for count in cells.values()) - sum(
        math.lgamma(states * alpha + count) - math.lgamma(states * alpha) for count in rows.values()
    )


def parent_sets(variable_count, child, max_parents):
    others = [node for node in range(variable_count) if node != child]
    return [parents for size in range(max_parents + 1) for parents in combinations(others, size)]


@cache
def all_graphs(variable_count):
    """`graphs[graph, child]` has a bit for each parent."""
    forward = np.array(list(product(*(range(2**position) for position in range(variable_count)))))
    bits = forward[:, :, None] >> np.arange(variable_count) & 1
    relabelled = [
        (bits @ (1 << np.array(order)))[:, np.argsort(order)] for order in permutations(range(variable_count))
    ]
    return np.unique(np.concatenate(relabelled), axis=0)


def meets(graphs, names, constraints, max_parents):
    def arc(parent, child):
        return graphs[:, names.index(child)] >> names.index(parent) & 1 == 1

    tests = [(np.bitwise_count(graphs) <= max_parents).all(axis=1)]
    tests += [arc(a, b) for a, b in constraints.required_arcs]
    tests += [~arc(a, b) for a, b in constraints.forbidden_arcs]
    tests += [arc(a, b) | arc(b, a) for a, b in constraints.required_links]
    tests += [~arc(a, b) & ~arc(b, a) for a, b in constraints.forbidden_links]
    tests += [~arc(b, a) for early, late in combinations(constraints.tiers, 2) for a in early for b in late]
    return np.all(tests, axis=0)


def totals(graphs, families):
    """Each graph's score, from (child, parents, score). A graph with another family scores minus infinity."""
    variable_count = graphs.shape[1]
    by_mask = np.full((variable_count, 2**variable_count), -np.inf)
    for child, parents, score in families:
        by_mask[child, sum(1 << parent for parent in parents)] = score
    return by_mask[np.arange(variable_count), graphs].sum(axis=1)


def all_families(data, score):
    count = len(data.names)
    return [
        (child, parents, local_score(data, score, child, parents))
        for child in range(count)
        for parents in parent_sets(count, child, count)
    ]


def random_families(seed, variable_count, *, share=0.5):
    """Scores that favour large parent sets, which makes the relaxation fractional."""
    random = np.random.default_rng(seed)
    return [
        (child, parents, round(len(parents) ** 0.7 * 3 + 4 * random.random() - 20, random.choice([0, 6])))
        for child in range(variable_count)
        for parents in parent_sets(variable_count, child, 3)
        if not parents or random.random() < share
    ]


def random_constraints(seed, names):
    random = np.random.default_rng(seed)

    def pairs(most):
        count = random.integers(most + 1) if len(names) > 1 else 0
        return [tuple(random.choice(names, 2, replace=False).tolist()) for _ in range(count)]

    tiers = random.integers(-4, 2, len(names))
    return co.Constraints(
        required_arcs=pairs(2),
        forbidden_arcs=pairs(2),
        required_links=pairs(3),
        forbidden_links=pairs(1),
        tiers=[[name for name, tier in zip(names, tiers, strict=True) if tier == level] for level in (0, 1)],
    )
