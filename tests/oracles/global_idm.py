"""The global IDM by brute force: a prior is a table over all joint states."""

import numpy as np
from scipy.optimize import minimize

from tests.oracles.priors import joint_table


def family_weights(dag, joint):
    return [np.einsum(joint, list(range(len(dag))), list(dag.family(node))) for node in range(len(dag))]


def member(counts, joint, random):
    """The tables under this prior. A row with neither data nor weight gets a random state."""
    tables = []
    for count, weight in zip(counts.tables, family_weights(counts.dag, joint), strict=True):
        masses = count + weight
        guess = np.eye(count.shape[-1])[random.integers(count.shape[-1], size=count.shape[:-1])]
        masses = np.where(masses.sum(axis=-1, keepdims=True) > 0, masses, guess)
        tables.append(masses / masses.sum(axis=-1, keepdims=True))
    return tables


def value(dag, tables, target, state, given, do=None):
    """P(target = state | given, do), or NaN if the evidence is impossible."""
    tables = list(tables)
    for name, forced in (do or {}).items():
        node = dag.node(name)
        tables[node] = np.broadcast_to(np.eye(dag.sizes[node])[forced], dag.shape(node))
    joint = joint_table(dag, tables)
    index = [given.get(name, slice(None)) for name in dag.names]
    evidence = joint[tuple(index)].sum()
    index[dag.node(target)] = state
    return joint[tuple(index)].sum() / evidence if evidence > 0 else np.nan


def corners(dag, s):
    return s * np.eye(int(np.prod(dag.sizes))).reshape(-1, *dag.sizes)


def random_priors(dag, s, random, count):
    """Mixtures of a few joint states, with weights that are often very unequal."""
    size = int(np.prod(dag.sizes))
    for _ in range(count):
        places = random.integers(size, size=random.choice([2, 2, 3, 5, size]))
        weights = random.dirichlet(np.full(len(places), random.choice([0.2, 1.0]))) + 1e-9
        yield np.bincount(places, s * weights / weights.sum(), size).reshape(dag.sizes)


def sampled_values(counts, s, question, seed, count=150):
    random = np.random.default_rng(seed)
    priors = [*corners(counts.dag, s), *random_priors(counts.dag, s, random, count)]
    return np.array([value(counts.dag, member(counts, joint, random), **question) for joint in priors]), priors


def searched_range(counts, s, question, seed):
    """The least and greatest value among sampled priors, each then improved by a local search over the whole joint."""
    values, priors = sampled_values(counts, s, question, seed)
    random = np.random.default_rng(seed)

    def loss(weights, sign):
        joint = weights.reshape(counts.dag.sizes) * (s / weights.sum())
        return -sign * value(counts.dag, member(counts, joint, random), **question)

    ends = []
    for sign in (-1, 1):
        start = priors[np.nanargmax(sign * values)].ravel().clip(1e-9, s)
        found = minimize(loss, start, (sign,), "L-BFGS-B", bounds=[(1e-9, s)] * len(start), options={"maxiter": 12})
        ends.append(sign * max(-loss(found.x, sign), np.nanmax(sign * values)))
    return ends
