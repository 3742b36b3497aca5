"""From a query and a model's searches to intervals whose witnesses are recomputed."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from credalopt.inference.elimination import payoff_weights
from credalopt.inference.objective import ceiling
from credalopt.inference.query import Query
from credalopt.inference.result import Interval
from credalopt.inference.search.base import NoSearch, Search, Searcher, Settings
from credalopt.inference.search.guard import confront
from credalopt.inference.search.scheduling import advance_searches, start_searches
from credalopt.inference.witness import Witness
from credalopt.support.arrays import Floats
from credalopt.support.clock import GRACE_SECONDS, Deadline, closing_time, cut_off
from credalopt.support.status import Status, status_of

IntervalProgress = Callable[[Mapping[str, Interval]], None]

# On a large network, time is kept back to rebuild the witnesses and recompute them.
_SECONDS_FOR_A_TABLE, _MOST_CLOSING_SHARE = 2e-4, 0.3


@dataclass(frozen=True)
class Side:
    """The largest value of a payoff is that of the search's payoff, plus `shift`."""

    search: Search
    shift: float

    @property
    def attained(self) -> float:
        return self.search.attained + self.shift

    @property
    def certified(self) -> float:
        total = self.search.certified + self.shift
        rounded_down = math.fsum([self.search.certified, self.shift, -total]) > 0
        return math.nextafter(total, math.inf) if rounded_down else total


def bound_query(
    query: Query,
    searcher: Searcher,
    settings: Settings,
    deadline: Deadline,
    workers: int,
    progress: IntervalProgress | None,
) -> tuple[dict[str, Interval], Status]:
    sides = None
    with cut_off(deadline):
        sides = payoff_sides(query, searcher)
    sides = sides or payoff_sides(query, lambda payoff: NoSearch(ceiling(payoff, conditional=query.conditional)))
    searches = list(dict.fromkeys(side.search for pair in sides.values() for side in pair))
    settings = settings.for_payoff(np.array(list(query.payoffs.values())))
    for search in searches:
        search.tolerance = settings.tol
    started = start_searches(searches, deadline, workers)
    for pair in sides.values():
        # Fixed once, so that no search depends on how fast another runs.
        magnitudes = [abs(side.attained if math.isfinite(side.attained) else side.certified) for side in pair]
        for side in pair:
            side.search.tolerance = min(side.search.tolerance, settings.allowed_gap(max(magnitudes)))

    def report() -> None:
        if progress is not None:
            progress(
                {name: _interval(*pair, -pair[0].attained, pair[1].attained, settings) for name, pair in sides.items()}
            )

    needed = _SECONDS_FOR_A_TABLE * len(query.dag) * len(started) - GRACE_SECONDS
    reserve = min(max(needed, 0.0), _MOST_CLOSING_SHARE * deadline.remaining)
    advance_searches(started, deadline.within(deadline.remaining - reserve), workers, report)
    witnesses, weights = [], []
    with closing_time(deadline):
        for witness in (witness for search in started if (witness := search.witness()) is not None):
            weights.append(payoff_weights(query, witness.dag, witness.tables))
            witnesses.append(witness)
    intervals = {
        name: witnessed_interval(*sides[name], payoff, witnesses, weights, settings)
        for name, payoff in query.payoffs.items()
    }
    exact, uncertified = all(entry.exact for entry in intervals.values()), any(s.uncertified for s in searches)
    return intervals, status_of(exact, deadline, timed_out=any(s.timed_out for s in searches), uncertified=uncertified)


def payoff_sides(query: Query, searcher: Searcher) -> dict[str, tuple[Side, Side]]:
    """The lower and upper side of each payoff. The two states of a binary target share their searches."""
    searches: dict[bytes, Search] = {}

    def side(payoff: Floats) -> Side:
        negated_indicator = query.conditional and payoff.size == 2 and sorted(payoff.ravel()) == [-1, 0]
        shift = -1.0 if negated_indicator and len(query.payoffs) > 1 else 0.0
        searched = np.asarray(payoff - shift + 0.0)
        if searched.tobytes() not in searches:
            searches[searched.tobytes()] = searcher(searched)
        return Side(searches[searched.tobytes()], shift)

    return {name: (side(np.asarray(-payoff)), side(payoff)) for name, payoff in query.payoffs.items()}


def witnessed_interval(
    lower: Side, upper: Side, payoff: Floats, witnesses: list[Witness], weights: list[Floats], settings: Settings
) -> Interval:
    if not witnesses:
        return _interval(lower, upper, math.nan, math.nan, settings)
    values = [float((weight * payoff).sum()) for weight in weights]
    least, most = int(np.argmin(values)), int(np.argmax(values))
    confront(lower.search, -payoff, weights[least], lower.shift)
    confront(upper.search, payoff, weights[most], upper.shift)
    return _interval(lower, upper, values[least], values[most], settings, (witnesses[least], witnesses[most]))


def _interval(
    lower_side: Side,
    upper_side: Side,
    lower_attained: float,
    upper_attained: float,
    settings: Settings,
    witnesses: tuple[Witness | None, Witness | None] = (None, None),
) -> Interval:
    lower = float(np.fmin(-lower_side.certified, lower_attained)) + 0.0
    upper = float(np.fmax(upper_side.certified, upper_attained)) + 0.0
    allowed = settings.allowed_gap(max(abs(lower), abs(upper)))
    exact = lower_attained - lower <= allowed and upper - upper_attained <= allowed
    methods = {"lower": lower_side.search.certified_by, "upper": upper_side.search.certified_by}
    checked = {"lower": lower_side.search.checked, "upper": upper_side.search.checked}
    return Interval(lower, lower_attained, upper_attained, upper, exact, methods, *witnesses, checked)
