"""Each step of the certificate, against priors drawn from the box that it claims to cover."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from credalopt import Dag, FamilyCounts, Variable
from credalopt.inference.compile.diagram import compile_diagram, gather
from credalopt.inference.compile.intervals import LOWER, UPPER, local_bound
from credalopt.inference.compile.max_sum import best_vertex
from credalopt.inference.compile.passes import cell_gradient, context_flows, context_values
from credalopt.inference.compile.pruning import prune
from credalopt.inference.query import build_query
from credalopt.networks.global_idm.branching.contraction import Start
from credalopt.networks.global_idm.branching.relaxer import Effort, Relaxer
from credalopt.networks.global_idm.branching.root import Root
from credalopt.networks.global_idm.compiled_query import compile_query
from credalopt.networks.global_idm.local_search.incumbent import CompiledObjective, Incumbent
from credalopt.networks.global_idm.local_search.mixture import payoff_value
from credalopt.networks.global_idm.patterns.placing import weigh
from credalopt.networks.global_idm.presolve.steps import Instance
from credalopt.networks.global_idm.priors.polytope import Constraint, LinearForm
from credalopt.networks.global_idm.relaxation.anchors import anchor_box
from credalopt.networks.global_idm.relaxation.box import propagate, whole_box
from credalopt.networks.global_idm.relaxation.centre import Centre
from credalopt.networks.global_idm.relaxation.envelopes import envelop, plane_at
from credalopt.networks.global_idm.relaxation.expansion import expand
from credalopt.networks.global_idm.relaxation.flows import narrow_flow_limits, no_flow_limits
from credalopt.networks.global_idm.relaxation.priced_pass import bound_columns
from credalopt.networks.global_idm.relaxation.rates import add_rate_planes, bound_rates
from credalopt.support.clock import Deadline
from tests.oracles import global_idm as oracle
from tests.oracles.priors import random_counts, random_question

SEEDS = st.integers(0, 10**6)
MANY = settings(max_examples=80)


@dataclass
class Case:
    """Members of the model as lines of quantities, their values, and the smallest box around them."""

    model: object
    payoff: np.ndarray
    members: np.ndarray
    values: np.ndarray
    box: np.ndarray
    random: np.random.Generator

    @property
    def priors(self):
        return self.members[:, : len(self.model.rows.counts)]

    @property
    def thetas(self):
        return self.members[:, -len(self.model.rows.counts) :]

    def any_point(self):
        prior = self.priors[self.random.integers(len(self.priors))]
        return np.append(prior, np.zeros(self.model.rows.priced_cells - len(prior)))

    def any_centre(self):
        """Each cell at an end of its range or anywhere, which is seldom a prior; and any optimism."""
        rows = self.model.rows
        cells = len(rows.counts)
        lower, upper = np.where(rows.row_counts[rows.row] > 0, self.box[:, :cells], self.box[:, -cells:])
        place = lower + (upper - lower) * self.random.uniform(-0.3, 1.3, cells).clip(0, 1)
        return Centre(place, self.random.uniform(-0.5, 1.5, len(self.model.diagram.row)))

    @cached_property
    def flows(self):
        return np.array([context_flows(self.model.diagram, theta.copy()) for theta in self.thetas])

    @cached_property
    def limits(self):
        diagram, limits = self.model.diagram, no_flow_limits(self.model.diagram)
        work = self.random.choice([0, 2000, 10**9])
        list(narrow_flow_limits(diagram, anchor_box(self.model.rows, self.box), limits, self.flows[0].copy(), work))
        return limits

    def expansion(self, centre=None, scale=1):
        diagram, rows = self.model.diagram, self.model.rows
        found = expand(diagram, rows, self.limits, self.box, scale * self.payoff, centre or self.any_centre())
        every = np.arange(len(found.bound))
        bound_columns(diagram, found.anchors, found.flows, found.terms, found.points, every, found.bound)
        return found

    def advantages(self, expansion):
        """For each member and cell, Σ flow · (h(c·k) - h(c))."""
        diagram, rows, value = self.model.diagram, self.model.rows, expansion.values.value
        contexts = len(diagram.row)
        return np.array(
            [
                cell_gradient(diagram, flow, value) - np.bincount(diagram.row, (flow * value)[:contexts])[rows.row]
                for flow in self.flows
            ]
        )

    def at_points(self, expansion):
        """For each member and point, the point's weights times the advantages."""
        rows, points, advantages = self.model.rows, expansion.points, self.advantages(expansion)
        corner = rows.counts + self.box[LOWER, : len(rows.counts)]
        base = np.where(rows.row_counts[rows.row] > 0, corner, expansion.anchors.lower)
        at_bases = np.add.reduceat(advantages * base, rows.first_cell[:-1], axis=1)
        cells = rows.first_cell[points.group] + points.state
        return points.shared * at_bases[:, points.group] + points.amount * advantages[:, cells]

    def holds(self, box):
        return ((box[LOWER] <= self.members + 2e-14) & (self.members - 2e-14 <= box[UPPER])).all(axis=1)


def roughened(counts, random):
    """Now and then with fractional counts, tiny ones, or tables that disagree as they do when gaps are ignored."""
    kind = random.choice(["plain", "plain", "fractional", "tiny", "disagreeing"])
    tables = counts.tables
    if kind == "fractional":
        tables = [0.037 * table for table in tables]
    if kind == "tiny":
        tables = [table + 1e-20 / table.size for table in tables]
    if kind == "disagreeing":
        tables = [table * (random.random(table.shape) < 0.6) for table in tables]
    return FamilyCounts(counts.dag, tuple(tables))


def compiled_model(query, counts, s, constraints=()):
    pruned = prune(query)
    diagram = compile_diagram(pruned, pruned.nodes)
    instance = Instance.of(query, counts)
    return compile_query(instance, pruned, diagram, weigh(instance, pruned, diagram.layout, s), constraints).model


def random_constraint(dag, joints, random):
    """One that about half of these joint priors keep, and which those are."""
    terms, table = [], np.zeros(dag.sizes)
    for _ in range(3):
        states = {int(node): int(random.integers(dag.sizes[node])) for node in random.choice(len(dag), 2)}
        terms.append((Fraction(int(random.integers(-3, 4))), states))
        table[tuple(states.get(node, slice(None)) for node in range(len(dag)))] += float(terms[-1][0])
    reached = np.array([(table * joint).sum() for joint in joints])
    limit = np.median(reached)
    return Constraint("", LinearForm(tuple(terms), Fraction(1e-14 - limit)), is_equation=False), reached >= limit


def random_case(seed, *, constrained=False):
    # Every other case asks about all of a longer graph with few records, so that empty rows lie in its middle.
    random, counts = (
        np.random.default_rng(seed),
        random_counts(seed, **({"nodes": 5, "records": 6} if seed % 2 else {})),
    )
    counts, question = roughened(counts, random), random_question(counts, seed)
    if seed % 2:
        given = {name: state for name, state in question["given"].items() if name < "v3"}
        question = {"event": {"v3": [0], "v4": [0]}, "given": given}
    question["do"] = {name: question["given"].pop(name) for name in list(question["given"]) if random.random() < 0.25}
    s, query = random.choice([1.0, 2.0, 10.0]), build_query(counts.dag, **question)
    joints = [*oracle.corners(counts.dag, s), *oracle.random_priors(counts.dag, s, random, 60)]
    # Pulling every prior towards one of them gives boxes of all sizes.
    spread, middle = random.choice([1, 1, 0.5, 0.1, 0.01]), joints[random.integers(len(joints))]
    joints = [spread * joint + (1 - spread) * middle for joint in joints[:: random.choice([1, 1, 20])]]
    constraint, allowed = random_constraint(counts.dag, joints, random)
    model = compiled_model(query, counts, s, [constraint] if constrained else [])
    layout, payoff = model.diagram.layout, random.normal(size=next(iter(query.payoffs.values())).size)
    members = []
    for joint in joints:
        prior = gather(layout, oracle.family_weights(counts.dag, joint))
        theta = gather(layout, oracle.member(counts, joint, random))
        members.append(np.concatenate([prior, np.add.reduceat(prior, layout.first_cell[:-1]), theta]))
    members = np.array(members)
    values = np.array([context_values(model.diagram, line[-len(prior) :].copy(), payoff)[0] for line in members])
    box = np.stack([members.min(axis=0) * (1 - 1e-13), members.max(axis=0) * (1 + 1e-13)])
    box = np.minimum(box, whole_box(model.rows)[UPPER])
    assert propagate(model.rows, box)
    kept = allowed | (not constrained)
    return Case(model, payoff, members[kept], values[kept], box, random)


@MANY
@given(SEEDS)
def test_propagation_and_the_local_bound_keep_every_prior(seed):
    case = random_case(seed)
    lower, upper = case.box[:, -case.thetas.shape[1] :]
    assert case.holds(case.box).all()
    assert local_bound(case.model.diagram, lower, upper, case.payoff) >= case.values.max() - 1e-13


@MANY
@given(SEEDS)
def test_the_flows_stay_within_their_limits(seed):
    case = random_case(seed)
    expansion, row = case.expansion(), case.model.diagram.row
    for flow in case.flows[:, : len(row)]:
        surplus = flow - expansion.flows.least[: len(row)]
        assert (surplus >= -1e-14).all()
        assert (flow <= expansion.most_flow[: len(row)] + 1e-14).all()
        assert (np.bincount(row, surplus) <= expansion.flows.spare + 1e-14).all()


@settings(max_examples=200)
@given(SEEDS)
def test_the_points_stay_below_their_bounds(seed):
    case = random_case(seed)
    expansion = case.expansion()
    assert (case.at_points(expansion) <= expansion.bound + 1e-11).all()


def test_the_priced_pass_is_tight_where_the_local_bound_is_not():
    """Of P(c = 0) in a chain with a uniform middle, where a prior can move one row of c and the local bound all."""
    dag = Dag(tuple(Variable(name, range(size)) for name, size in zip("bcd", (6, 2, 2), strict=True)), ((), (0,), (1,)))
    counts = FamilyCounts(dag, tuple(oracle.family_weights(dag, np.full(dag.sizes, 25.0))))
    query = build_query(dag, "d", state=0)
    model = compiled_model(query, counts, 2)
    box, limits = whole_box(model.rows), no_flow_limits(model.diagram)
    propagate(model.rows, box)
    anchors = anchor_box(model.rows, box)
    list(narrow_flow_limits(model.diagram, anchors, limits, context_flows(model.diagram, anchors.theta), 10**9))
    assert 302 / 602 <= limits.most[-1] < 302 / 602 + 1e-4 < 52 / 102


@pytest.mark.parametrize("seed", range(40))
def test_the_bounds_at_points_do_not_underflow(seed):
    case = random_case(seed)
    centre = case.any_centre()
    usual, tiny = (case.expansion(centre, scale).bound / scale for scale in (1, 2.0**-560))
    assert tiny == pytest.approx(usual, abs=1e-9)


@settings(max_examples=200)
@given(SEEDS)
def test_the_points_stay_below_their_rates(seed):
    case = random_case(seed)
    rows, expansion = case.model.rows, case.expansion()
    rates = bound_rates(case.model, case.box, expansion)
    masses = (rows.row_counts + np.add.reduceat(case.priors, rows.first_cell[:-1], axis=1))[:, expansion.points.group]
    known = np.isfinite(rates)
    assert (case.at_points(expansion)[:, known] <= rates[known] * masses[:, known] + 1e-11).all()


def test_the_random_cases_have_rate_planes_and_breakpoints():
    rated_empty_rows = breakpoints = 0
    for case in map(random_case, range(60)):
        envelopes = envelopes_of(case)[1]
        rated_empty_rows += np.isfinite(envelopes.rate_constant[case.model.rows.row_counts == 0]).sum()
        breakpoints += (envelopes.piecewise_cell >= 0).sum()
    assert min(rated_empty_rows, breakpoints) >= 5


def envelopes_of(case):
    expansion = case.expansion()
    envelopes = envelop(case.model.rows, case.box, expansion)
    add_rate_planes(case.model, case.box, expansion, envelopes)
    return expansion, envelopes


@settings(max_examples=200)
@given(SEEDS)
def test_each_plane_lies_above_the_term_of_its_row(seed):
    case = random_case(seed)
    rows, (expansion, envelopes) = case.model.rows, envelopes_of(case)
    terms = np.add.reduceat(case.thetas * case.advantages(expansion), rows.first_cell[:-1], axis=1)
    for _ in range(5):
        slopes, point = np.zeros(len(rows.counts)), case.any_point()
        constants = envelopes.offset + [plane_at(envelopes, row, point, slopes) for row in range(len(rows.row_counts))]
        assert (constants + np.add.reduceat(case.priors * slopes, rows.first_cell[:-1], axis=1) >= terms - 1e-11).all()


@MANY
@given(SEEDS)
def test_any_choice_of_planes_lies_above_every_prior(seed):
    case = random_case(seed)
    rows, (expansion, envelopes) = case.model.rows, envelopes_of(case)
    for _ in range(5):
        slopes, point = np.zeros(len(rows.counts)), case.any_point()
        constant = sum(plane_at(envelopes, row, point, slopes) for row in range(len(rows.row_counts)))
        constant += expansion.values.value[0] + envelopes.offset.sum() + expansion.margin
        assert (constant + case.priors @ slopes >= case.values - 1e-12).all()


@settings(max_examples=160)
@given(SEEDS, st.sampled_from([0, 0.5, 0.9, 1]), st.booleans())
def test_contraction_keeps_every_prior_above_the_level(seed, quantile, constrained):
    case = random_case(seed, constrained=constrained)
    level = np.quantile(case.values, quantile) - 1e-9
    above, effort = case.values > level, Effort(case.random.choice([0, 10**9]), 1, Deadline())
    relaxer = Relaxer(CompiledObjective(case.model, case.payoff, is_ratio=False), case.limits)
    for _ in range(3):
        start = Start(case.any_centre(), case.any_point(), np.zeros((0, len(case.model.tree.home)), dtype=int))
        relaxed = relaxer.relax(case.box, start, level, effort, steps=(0.0, 0.5), probes=30)
        assert relaxed.found.bound >= case.values.max() - level - 1e-12
        assert case.holds(case.box)[above].all()


@MANY
@given(SEEDS, st.sampled_from([0, 0.5, 1]))
def test_a_level_that_fails_still_bounds_the_ratio(seed, quantile):
    case = random_case(seed)
    ends = case.flows[:, case.model.diagram.first_context[-2] :][:, : len(case.payoff)].sum(axis=1)
    if not (ends > 1e-100).any():
        return
    ratios = case.values[ends > 1e-100] / ends[ends > 1e-100]
    objective, level = CompiledObjective(case.model, case.payoff, is_ratio=True), np.quantile(ratios, quantile) - 1e-6
    root = Root(objective, case.box, Incumbent(objective, 0).mixture)
    found = root.shortfall(Relaxer(objective, root.limits), level, Effort(10**9, 1, Deadline()))
    assert level + found.at_most >= ratios.max() - 1e-12


@settings(max_examples=120)
@given(SEEDS, st.sampled_from([1e6, 1e12, 1e18]), st.booleans())
def test_the_root_proves_nothing_false_of_a_rare_event(seed, scale, is_ratio):
    counts, random = random_counts(seed, nodes=3, records=3), np.random.default_rng(seed)
    counts = FamilyCounts(counts.dag, tuple(scale * table for table in counts.tables))
    query = build_query(counts.dag, event={"v1": [0], "v2": [0]}, given={"v0": 0} if is_ratio else {})
    model, payoff = compiled_model(query, counts, 1.0), query.payoffs["event"].ravel()
    objective, box = CompiledObjective(model, payoff, query.is_ratio), whole_box(model.rows)
    propagate(model.rows, box)
    members = (oracle.member(counts, joint, random) for joint in oracle.corners(counts.dag, 1.0))
    flows = (context_flows(model.diagram, gather(model.diagram.layout, member)) for member in members)
    largest = max(payoff_value(flow, payoff, query.is_ratio)[0] for flow in flows)
    root = Root(objective, box, Incumbent(objective, 0).mixture)
    relaxer, level = Relaxer(objective, root.limits), 0.9 * largest
    relaxer._coarse_left = 0
    list(root.narrow_flow_limits(10**9))
    for _ in range(4 if largest > 0 else 0):
        assert level + root.shortfall(relaxer, level, Effort(10**9, 1, Deadline())).at_most >= largest * (1 - 1e-12)


@given(SEEDS)
def test_max_sum_finds_the_best_record(seed):
    counts, random = random_counts(seed, nodes=5), np.random.default_rng(seed)
    query = build_query(counts.dag, **random_question(counts, seed))
    pruned = prune(query)
    model = compiled_model(query, counts, 1)
    price = np.append(random.normal(size=len(model.rows.counts)), np.zeros(len(pruned.nodes)))
    records = [
        gather(model.diagram.layout, oracle.family_weights(counts.dag, j)) for j in oracle.corners(counts.dag, 1)
    ]
    vertex, best = best_vertex(model.tree, price)
    assert best == pytest.approx((np.array(records) @ price[: -len(pruned.nodes)]).max())
    assert best == pytest.approx(price[vertex].sum())
