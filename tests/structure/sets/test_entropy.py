import math

import numpy as np
import pandas as pd
import pytest
from scipy.special import entr, xlogy

import credalopt as co
from tests.oracles.graph_sets import joint, random_data


def test_among_precise_members_the_most_entropy_is_proved():
    data = random_data(3)
    found = co.learn_graphs(data, gamma=0.3)
    entropies = [entr(joint(co.BDeuPrior(member.ess).fit(data, member.graph))).sum() for member in found]
    best = found.maximum_entropy(data)
    assert best.proved
    assert (best.entropy, entropies[list(found).index(best.member)]) == pytest.approx([max(entropies)] * 2)
    assert not co.learn_graphs(data, gamma=0.3, max_graphs=2).maximum_entropy(data).proved


def test_the_degenerate_model_against_a_grid():
    counts = np.array([9, 2, 1, 6])
    data = pd.DataFrame(np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], counts, axis=0), columns=["a", "b"])
    found = co.learn_graphs(data, "degenerate", gamma=0.3)
    assert {member.model_string for member in found} == {"[a][b|a]", "[a|b][b]"}
    grid = np.mgrid[0:1:121j, 0:1:121j, 0:1:121j].reshape(3, -1).T
    joints = np.column_stack([grid, 1 - grid.sum(axis=1)])[grid.sum(axis=1) <= 1]
    least = xlogy(counts, counts / counts.sum()).sum() + math.log(0.3)
    on_the_grid = entr(joints[xlogy(counts, joints.clip(0)).sum(axis=1) >= least]).sum(axis=1).max()
    best = found.maximum_entropy(data)
    assert on_the_grid <= best.entropy <= min(on_the_grid + 0.005, best.bound)
    assert best.entropy == pytest.approx(entr(joint(best.network)).sum())
    assert xlogy(counts, joint(best.network).ravel()).sum() >= least - 1e-6
