"""For many rows at once, the member of a polytope with the most entropy plus expected `values`.

Each function gives the members, and for each a bound on what any member of its set can reach.
"""

import numpy as np

from credalopt.support.arrays import Floats

_HALVINGS = 60
_MOST_STEPS = 300
_PRECISION = 1e-11


def surprise(probabilities: Floats) -> Floats:
    """−log p, kept finite."""
    return -np.log(np.maximum(probabilities, 1e-300))


def entropy(probabilities: Floats) -> Floats:
    """In nats, along the last axis."""
    return np.asarray((probabilities * surprise(probabilities)).sum(axis=-1))


def most_entropy_between(lower: Floats, upper: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Over probability intervals. The member is exp(values − price), cut off at the intervals' ends."""
    low, high = values.min(axis=-1, keepdims=True), values.max(axis=-1, keepdims=True) + 700
    for _ in range(_HALVINGS):
        price = (low + high) / 2
        member = np.clip(np.exp(np.minimum(values - price, 0)), lower, upper)
        too_much = member.sum(axis=-1, keepdims=True) > 1
        low, high = np.where(too_much, price, low), np.where(too_much, high, price)
    missing = 1 - member.sum(axis=-1)
    bound = entropy(member) + (member * values).sum(axis=-1) + (price[..., 0] - 1) * missing
    return member / member.sum(axis=-1, keepdims=True), bound


def most_entropy_among(vertices: Floats, values: Floats) -> tuple[Floats, Floats]:
    """Over the hull of `vertices` (row, vertex, state). Each step moves weight from a worst vertex to a best one."""
    rows, weights = np.arange(len(vertices)), np.full(vertices.shape[:2], 1 / vertices.shape[1])
    for _ in range(_MOST_STEPS):
        member = np.einsum("rv,rvk->rk", weights, vertices)
        # By Gibbs' inequality, no member gains more than the best vertex does at this member's surprises.
        gains = np.einsum("rvk,rk->rv", vertices, values + surprise(member))
        if (gains.max(axis=1) - (weights * gains).sum(axis=1)).max() <= _PRECISION:
            break
        best, worst = gains.argmax(axis=1), np.where(weights > 0, gains, np.inf).argmin(axis=1)
        direction, most = vertices[rows, best] - vertices[rows, worst], weights[rows, worst]
        moved, step = np.zeros(len(rows)), most.copy()
        for _ in range(_HALVINGS * 3 // 4):
            trial = np.minimum(moved + step, most)
            rising = (direction * (values + surprise(member + trial[:, None] * direction))).sum(axis=1) >= 0
            moved, step = np.where(rising, trial, moved), step / 2
        weights[rows, worst] -= moved
        weights[rows, best] += moved
    return member, gains.max(axis=1)
