"""Networks with which to test file formats."""

import numpy as np

from credalopt.data.variables import Variable
from credalopt.graphs.dag import Dag
from credalopt.networks.bayesian import BayesianNetwork

# P(c | a, b), with axes a, b, c. It has no symmetry, and its parents differ in size.
LOPSIDED = np.array([[[0.1, 0.9], [0.2, 0.8], [0.3, 0.7]], [[0.4, 0.6], [0.55, 0.45], [0.75, 0.25]]])


def lopsided_network():
    variables = [Variable("a", ("a0", "a1")), Variable("b", ("b0", "b1", "b2")), Variable("c", ("c0", "c1"))]
    return BayesianNetwork(Dag.from_parents(variables, {"c": ["a", "b"]}), [[0.25, 0.75], [0.5, 0.3, 0.2], LOPSIDED])


def random_network(variables, seed):
    """Parents come in any order, and may be declared after their children."""
    random = np.random.default_rng(seed)
    order = random.permutation(len(variables)).tolist()
    parents = [random.permutation(order[: order.index(node)])[:3].astype(int).tolist() for node in range(len(order))]
    dag = Dag(tuple(variables), tuple(map(tuple, parents)))
    tables = [random.dirichlet(np.ones(dag.sizes[node]), dag.shape(node)[:-1]) for node in range(len(dag))]
    return BayesianNetwork(dag, tables)


def assert_same_tables(first, second, tolerance=0.0):
    assert (first.dag.sizes, first.dag.parents) == (second.dag.sizes, second.dag.parents)
    for one, other in zip(first.dag.names, second.dag.names, strict=True):
        assert np.abs(np.subtract(first.table_bounds(one), second.table_bounds(other))).max() <= tolerance
