"""Random separately specified networks, and their bounds by trying every combination of vertices."""

import math
from itertools import combinations, permutations

import numpy as np

import credalopt as co


def interval_vertices(lower, upper):
    """Hand out the spare mass in every order of the states."""
    found = []
    for order in permutations(range(len(lower))):
        vertex = np.array(lower, dtype=float)
        for state in order:
            vertex[state] += min(upper[state] - lower[state], round(1 - vertex.sum(), 13))
        found.append(vertex)
    return distinct(found)


def constraint_vertices(matrix, bounds):
    """Solve every square system of constraints, and keep the solutions that meet all the others."""
    states = matrix.shape[1]
    matrix, bounds = np.vstack([matrix, -np.eye(states)]), np.concatenate([bounds, np.zeros(states)])
    found = []
    for tight in map(list, combinations(range(len(bounds)), states - 1)):
        system = np.vstack([matrix[tight], np.ones(states)])
        if abs(np.linalg.det(system)) > 1e-9:
            point = np.linalg.solve(system, [*bounds[tight], 1])
            found += [point] if (matrix @ point <= bounds + 1e-10).all() else []
    return distinct(found)


def distinct(points):
    return np.unique(np.round(points, 12) + 0.0, axis=0)


def random_distribution(random, states, zeros):
    weights = random.integers(1, 20, states) * (random.random(states) >= zeros)
    weights[random.integers(states)] += 1
    return weights / weights.sum()


def random_row(random, states, zeros):
    """A row of a random kind, and its vertices found without the product's help."""
    points = np.array([random_distribution(random, states, zeros) for _ in range(random.integers(2, 4))])
    kind = random.integers(4)
    if kind == 0:
        return co.Vertices(points), distinct(points)
    if kind == 1:
        lower, upper = points.min(axis=0), points.max(axis=0)
        return co.ProbabilityIntervals(lower, upper), interval_vertices(lower, upper)
    if kind == 2:
        mass = random.choice([0.05, 0.3, 1.0], p=[0.45, 0.45, 0.1])
        return co.LinearVacuous((1 - mass) * points[0]), (1 - mass) * points[0] + mass * np.eye(states)
    matrix = random.integers(-3, 4, (2, states)).astype(float)
    bounds = (points @ matrix.T).max(axis=0)
    return co.LinearConstraints(matrix, bounds), constraint_vertices(matrix, bounds)


def random_network(random, *, nodes=5, zeros=0.2, combinations=2_000):
    """A network, and `vertices[node][row]`. Rows are made precise where they would pass `combinations`."""
    sizes = random.choice([1, 2, 3], nodes, p=[0.05, 0.7, 0.25])
    parents = []
    for node in range(nodes):
        earlier = {node - 1} if node and random.random() < 0.7 else set()
        earlier |= set(random.permutation(node)[: random.integers(2)].tolist())
        parents.append(tuple(random.permutation(sorted(earlier)).tolist()))
    dag = co.Dag(tuple(co.Variable(node, range(size)) for node, size in enumerate(sizes)), tuple(parents))
    rows = [[None] * math.prod(dag.shape(node)[:-1]) for node in range(nodes)]
    places = [(node, row) for node in range(nodes) for row in range(len(rows[node]))]
    for node, row in random.permutation(places):
        rows[node][row] = random_row(random, sizes[node], zeros)
        if len(rows[node][row][1]) > combinations:
            point = random_distribution(random, sizes[node], zeros)
            rows[node][row] = co.Vertices([point]), point[None]
        combinations //= len(rows[node][row][1])
    network = co.SeparateNetwork(dag, [[row for row, _ in table] for table in rows])
    return network, [[points for _, points in table] for table in rows]


def extreme_joints(dag, vertices, do=()):
    """The joint of every combination of vertices, along the first axis. `do` maps nodes to states."""
    joints = np.ones((1, *dag.sizes))
    grid = np.indices(dag.sizes)
    for node, table in enumerate(vertices):
        if node in do:
            joints = joints * (grid[node] == do[node])
            continue
        for configuration, points in zip(np.ndindex(dag.shape(node)[:-1]), table, strict=True):
            applies = np.ones(dag.sizes, dtype=bool)
            for parent, state in zip(dag.parents[node], configuration, strict=True):
                applies &= grid[parent] == state
            joints = np.concatenate([joints * np.where(applies, point[grid[node]], 1) for point in points])
    return joints


def expectation_range(joints, payoff, evidence, *, conditional=True):
    """The least and greatest expectation of a table over all variables; None if the evidence is impossible."""
    grid, agrees = np.indices(joints.shape[1:]), np.ones(joints.shape[1:], dtype=bool)
    for node, state in evidence.items():
        agrees &= grid[node] == state
    kept = joints[:, agrees]
    values, totals = kept @ np.broadcast_to(payoff, agrees.shape)[agrees], kept.sum(axis=1)
    if conditional:
        values = values[totals > 0] / totals[totals > 0]
    return (values.min(), values.max()) if len(values) else None
