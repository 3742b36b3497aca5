"""Decisions by listing members of a model, and the naive test by a fine grid."""

import itertools

import numpy as np

from credalopt.data.dataset import Dataset
from credalopt.data.variables import Variable
from credalopt.graphs.dag import Dag


def random_problem(seed, *, naive=False, records=None, most_nodes=4):
    """Skewed data on a small graph, so that some cells are empty, with the target."""
    random = np.random.default_rng(seed)
    nodes = random.integers(2, most_nodes + 1)
    target = 0 if naive else int(random.integers(nodes))
    sizes = random.choice([1, 2, 3], nodes, p=[0.1, 0.7, 0.2])
    sizes[target] = random.integers(2, 4)
    parents = [tuple(p for p in range(node) if (p == 0 if naive else random.random() < 0.7)) for node in range(nodes)]
    dag = Dag(tuple(Variable.numbered(f"v{node}", size) for node, size in enumerate(sizes)), tuple(parents))
    drawn = random.choice(
        sizes.prod(), records or random.choice([8, 30, 80]), p=random.dirichlet(np.ones(sizes.prod()))
    )
    return Dataset(dag.variables, np.column_stack(np.unravel_index(drawn, sizes))), dag, target


def all_records(dag, target):
    """Every pattern of evidence, with -1 for what is not observed."""
    ranges = [[-1] if node == target else range(-1, size) for node, size in enumerate(dag.sizes)]
    return np.array(list(itertools.product(*ranges)), dtype=np.int32)


def given(dag, record):
    return {dag.names[node]: state for node, state in enumerate(record) if state >= 0}


def posteriors(dag, members, target, record):
    """P(target | record) in each member that makes the record possible. Each table has a leading axis of members."""
    operands = [item for node, table in enumerate(members) for item in (table, [len(dag), *dag.family(node)])]
    for node, state in enumerate(record):
        if state >= 0:
            operands += [np.eye(dag.sizes[node])[state], [node]]
    joint = np.einsum(*operands, [len(dag), target])
    joint = joint[joint.sum(axis=1) > 0]
    return joint / joint.sum(axis=1, keepdims=True)


def local_idm_vertices(counts, s):
    """Every network whose rows each put all of s on one state."""
    rows = [(node, row) for node, table in enumerate(counts) for row in np.ndindex(table.shape[:-1])]
    choices = np.array(list(itertools.product(*(range(counts[node].shape[-1]) for node, _ in rows))))
    members = [np.repeat(table[None], len(choices), axis=0) for table in counts]
    for (node, row), states in zip(rows, choices.T, strict=True):
        members[node][(np.arange(len(choices)), *row, states)] += s
    return [table / table.sum(axis=-1, keepdims=True) for table in members]


def global_idm_members(dag, counts, s, *, steps=9):
    """The priors on two joint states, on a grid. A tiny weight elsewhere, in two ways, fills the empty rows."""
    atoms = np.eye(np.prod(dag.sizes))
    shares = np.linspace(0, 1, steps)[:, None]
    pairs = itertools.combinations(atoms, 2)
    priors = s * np.concatenate([shares * one + (1 - shares) * other for one, other in pairs])
    priors = (priors + 1e-13 * np.random.default_rng(0).random(priors.shape) ** 8).reshape(-1, *dag.sizes)
    axes = [len(dag), *range(len(dag))]
    masses = [table + np.einsum(priors, axes, [len(dag), *dag.family(node)]) for node, table in enumerate(counts)]
    return [mass / mass.sum(axis=-1, keepdims=True) for mass in masses]


def kept_options(expectations, criterion, tie=1e-9):
    """`expectations[member, option]`, for all the extreme members."""
    lower, upper = expectations.min(axis=0), expectations.max(axis=0)
    margins = {
        "maximality": (expectations[:, :, None] - expectations[:, None, :]).min(axis=0),
        "interval": lower[:, None] - upper,
        "maximin": lower[:, None] - lower,
    }[criterion]
    return ~(margins > tie).any(axis=0)


def zaffalon_infimum(class_a, class_b, features_a, features_b, s):
    x = np.linspace(0, s, 20_001)[1:-1] if s else np.zeros(1)
    x = np.concatenate([[1e-12 * s], x, [(1 - 1e-12) * s]])
    ratio = ((class_b + x) / (class_a + s - x)) ** (len(features_a) - 1)
    for with_a, with_b in zip(features_a, features_b, strict=True):
        ratio = ratio * with_a / (with_b + x)
    return ratio.min()
