"""Bounds on every unobserved variable. Each witness that one search finds serves all the others."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from credalopt.data.labels import as_label, as_labels
from credalopt.inference.bounding import Side, payoff_sides, witnessed_interval
from credalopt.inference.evidence import Given, Soft, describe_conditions
from credalopt.inference.query import Query, conditioned
from credalopt.inference.result import COLUMNS, Bounds, given_bar
from credalopt.inference.search.base import NoSearch, Search, Settings
from credalopt.inference.search.scheduling import advance_searches, start_searches
from credalopt.inference.witness import Witness
from credalopt.questions.digits import (
    DEFAULT_DIGITS,
    ToDigits,
    checked_settings,
    interval_cells,
    is_settled,
    settling_status,
)
from credalopt.questions.network import Network
from credalopt.questions.posteriors import Pool
from credalopt.questions.states import Roughly, States
from credalopt.support.arguments import explains_types
from credalopt.support.arrays import Floats
from credalopt.support.clock import Deadline, as_deadline, closing_time, cut_off
from credalopt.support.errors import InputError, unknown_name
from credalopt.support.results import Frame, Searched, Table, frame, gap_entry, gap_notes
from credalopt.support.rounding import digits_for, with_decimals
from credalopt.support.status import Status, worst
from credalopt.support.workers import worker_count

# Each variable is evaluated in its own witnesses, and in at most so many of the others'.
_POOL_SIZE = 400
# The last evaluation of the witnesses takes up to this share of the time of the first.
_CLOSING_SHARE = 0.9
# Kept back for each variable, to make its intervals.
_SECONDS_TO_FINISH = 6e-4

_Evaluated = tuple[list[Witness], Floats]


@dataclass(frozen=True, repr=False, eq=False)
class Marginals(Searched, Mapping[str, Bounds]):
    """The `Bounds` of each variable, of which `digits` decimals are printed. `conditions` holds the evidence."""

    variables: Mapping[str, Bounds]
    conditions: Mapping[str, Any]
    model: str
    digits: int
    status: Status
    seconds: float
    missing: Mapping[str, Any] | None = None

    def __getitem__(self, variable: object) -> Bounds:
        if as_label(variable) not in self.variables:
            raise KeyError(str(unknown_name("variable", as_label(variable), self.variables)))
        return self.variables[as_label(variable)]

    def __iter__(self) -> Iterator[str]:
        return iter(self.variables)

    def __len__(self) -> int:
        return len(self.variables)

    @property
    def subject(self) -> str:
        return f"P({given_bar(['each variable'], describe_conditions(self.conditions))})"

    @property
    def title(self) -> str:
        return f"{self.subject} under {self.model}: {self.status}"

    def to_dict(self) -> dict[str, Any]:
        entries = {name: {state: own.to_dict() for state, own in bounds.items()} for name, bounds in self.items()}
        summary = {"model": self.model, "status": self.status, "digits": self.digits, "seconds": self.seconds}
        return {"given": {}, **self.conditions, **summary, "marginals": entries, **gap_entry(self.missing)}

    def to_frame(self) -> Frame:
        columns = (*COLUMNS, "estimate")
        rows = [
            [name, state, *(getattr(entry, column) for column in columns), bounds.status]
            for name, bounds in self.items()
            for state, entry in bounds.items()
        ]
        return frame(rows, columns=["variable", "state", *columns, "status"]).set_index(["variable", "state"])

    def _notes(self) -> list[str]:
        return gap_notes(self.missing)

    def _table(self) -> Table:
        return [
            ("variable", "state", "estimate", "lower", "attained", "attained", "upper", "status"),
            *(
                (
                    *("" if place else name, state, with_decimals(entry.estimate, self.digits)),
                    *interval_cells(entry, self.digits),
                    ("" if place else bounds.status) + ("" if all(entry.checked.values()) else f" {entry.vouchers}"),
                )
                for name, bounds in self.items()
                for place, (state, entry) in enumerate(bounds.items())
            ),
        ]


@explains_types
def marginals(
    self: Network,
    given: "Given | None" = None,
    *,
    over: Iterable[Any] | str | None = None,
    soft: Soft | None = None,
    do: Mapping[Any, Any] | None = None,
    digits: int | None = None,
    tol: float | None = None,
    rel_tol: float = 1e-3,
    solver: str = "auto",
    formulation: str = "auto",
    time_limit: float | Deadline | None = 10.0,
    jobs: int | None = None,
    seed: int = 0,
) -> Marginals:
    """Bounds on each state of every variable that is not `given`, or of those in `over`.

    It stops once `digits` decimals are settled, by default 3; or, given `tol`, once the bounds are exact. `soft`, `do`,
    `rel_tol`, `solver`, `formulation`, `time_limit`, `jobs` and `seed` are as for `bounds`.

    >>> import credalopt as co
    >>> network = co.GlobalIDM(s=2).fit(co.read_data("example:clinic.csv"), "[lung][xray|lung]")
    >>> list(network.marginals({"xray": "yes"}))
    ['lung']
    """
    deadline, workers = as_deadline(time_limit), worker_count(jobs)
    settings = checked_settings(solver, formulation, digits, tol, rel_tol, seed)
    query = unobserved_query(self, over, given, soft, do)
    queries = [one_variable(query, node) for node in query.scope]
    shown = digits or (DEFAULT_DIGITS if tol is None else digits_for(tol))
    with deadline.catching_ctrl_c():
        found = bound_together(self, queries, settings, shown if tol is None else None, deadline, workers)
    status = worst(bounds.status for bounds in found)
    variables = {self.dag.names[node]: bounds for node, bounds in zip(query.scope, found, strict=True)}
    return Marginals(variables, query.conditions, self.model, shown, status, deadline.elapsed, self.missing)


def unobserved_query(
    network: Network, over: object, given: "Given | None", soft: Soft | None, do: Mapping[Any, Any] | None
) -> Query:
    """Its scope is the variables `over`, by default all that are neither observed nor intervened on."""
    dag = network.dag
    scope = () if over is None else tuple(dict.fromkeys(map(dag.node, as_labels(over, "variables of `over`"))))
    query = conditioned(dag, scope, given, soft, do)
    if over is None:
        scope = tuple(node for node in range(len(dag)) if node not in {*query.evidence, *query.interventions})
    if not scope:
        raise InputError(
            "Every variable is observed, so none is left to ask about." if over is None else "`over` is empty."
        )
    return replace(query, scope=scope)


def one_variable(query: Query, node: int) -> Query:
    variable = query.dag.variables[node]
    return replace(query, scope=(node,), payoffs=dict(zip(variable.states, np.eye(variable.size), strict=True)))


def bound_together(
    network: Network, queries: Sequence[Query], settings: Settings, digits: int | None, deadline: Deadline, workers: int
) -> list[Bounds]:
    """The bounds of several queries, each about one variable, with the time and the witnesses shared."""
    whole, deadline = deadline, deadline.within(max(0.0, deadline.remaining - _SECONDS_TO_FINISH * len(queries)))
    sides = [payoff_sides(query, lambda payoff: NoSearch(float(payoff.max()))) for query in queries]
    with cut_off(deadline):
        for place, query in enumerate(queries):
            sides[place] = payoff_sides(query, network.searcher(query, settings))
    searches = [list(dict.fromkeys(side.search for pair in own.values() for side in pair)) for own in sides]
    everything = [search for own in searches for search in own]
    for search in everything:
        search.tolerance = settings.tol if digits is None else 10.0 ** -(digits + 1)
    started = set(start_searches(everything, deadline, workers))
    members = _Members(queries, [[search for search in own if search in started] for own in searches], deadline)

    began, running, rough, variables = deadline.elapsed, dict[Search, Search](), dict[Search, Roughly](), []
    for query, own, (_, weights) in zip(queries, sides, members.evaluated(), strict=True):
        values = {name: weights @ payoff for name, payoff in query.payoffs.items()}
        known = {name: (-found.min(initial=np.inf), found.max(initial=-np.inf)) for name, found in values.items()}
        variables.append(states := States(own, known, is_whole=len(own) == query.dag.sizes[query.scope[0]]))
        for name, pair in own.items():
            gap = settings.allowed_gap(known[name][1]) if digits is None and len(weights) else settings.tol
            for end, (search, shift) in enumerate((side.search, side.shift) for side in pair):
                search.tolerance = min(search.tolerance, gap)
                running[search] = ToDigits(search, digits, known[name][end] - shift)
                rough[search] = Roughly(running[search], states, name, end, 10.0 ** -(digits or DEFAULT_DIGITS))
    searching = deadline.within(max(0.0, deadline.remaining - _CLOSING_SHARE * (deadline.elapsed - began)))
    advance_searches(list(rough.values()), searching, workers)
    advance_searches([running[search] for search, own in rough.items() if own.has_more], searching, workers)
    for states in variables:
        states.certify_implied()

    pools, estimates = members.evaluated(), [np.full(own.dag.sizes[own.scope[0]], np.nan) for own in queries]
    with closing_time(deadline):
        point = network._point_estimate and Pool([network._point_estimate])
        for query, estimate in zip(queries, estimates, strict=True):
            estimate[:] = point.posteriors(query)[0] if point else np.nan

    def finished(query: Query, own: dict[str, tuple[Side, Side]], pool: _Evaluated, estimate: Floats) -> Bounds:
        intervals = {
            name: replace(
                witnessed_interval(*own[name], payoff, pool[0], list(pool[1]), settings),
                estimate=float(estimate @ payoff),
            )
            for name, payoff in query.payoffs.items()
        }
        exact = all(entry.exact for entry in intervals.values())
        settled = digits is not None and all(is_settled(entry, digits, settings.tol) for entry in intervals.values())
        status = settling_status(
            exact, settled, [running[side.search] for pair in own.values() for side in pair], deadline
        )
        question = {"target": query.dag.names[query.scope[0]], **query.conditions}
        return Bounds(intervals, question, network.model, status, whole.elapsed, network.missing)

    return list(map(finished, queries, sides, pools, estimates))


class _Members:
    """The witnesses of each query's searches. One is built again only if its search has found a better one."""

    def __init__(self, queries: Sequence[Query], searches: Sequence[Sequence[Search]], deadline: Deadline) -> None:
        self._queries, self._searches, self._deadline = queries, searches, deadline
        self._found: dict[Search, tuple[float, Witness]] = {}
        self._pools: list[_Evaluated] = [([], np.empty((0, own.dag.sizes[own.scope[0]]))) for own in queries]

    def evaluated(self) -> list[_Evaluated]:
        """For each query, members that make its evidence possible, and their distributions of its variable."""
        places: list[int] = []
        with closing_time(self._deadline):
            for place, searches in enumerate(self._searches):
                for search in searches:
                    if search.attained > self._found.get(search, (-np.inf,))[0] and (witness := search.witness()):
                        self._found[search] = search.attained, witness
                places.append(place)
                if place + 1 == len(self._queries) or sum(len(self._searches[own]) for own in places) >= _POOL_SIZE:
                    pool = Pool([self._found[s][1] for own in places for s in self._searches[own] if s in self._found])
                    for own in places:
                        weights = pool.posteriors(self._queries[own])
                        possible = np.flatnonzero(~np.isnan(weights).any(axis=1))
                        self._pools[own] = [pool.witnesses[number] for number in possible.tolist()], weights[possible]
                    places = []
        return self._pools
