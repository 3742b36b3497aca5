"""From a contrast's arguments to its intervals, with the witnesses recomputed."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from credalopt.inference.bounding import Side as PayoffSide
from credalopt.inference.bounding import witnessed_interval
from credalopt.inference.evidence import Given, Soft
from credalopt.inference.result import Interval
from credalopt.inference.search.base import NoSearch, Search, Searcher, Settings
from credalopt.inference.search.guard import false_proof
from credalopt.inference.search.scheduling import advance_searches, start_searches
from credalopt.inference.witness import Witness
from credalopt.questions.contrasts.measures import Measure
from credalopt.questions.contrasts.question import build_comparison
from credalopt.questions.contrasts.result import Contrast
from credalopt.questions.contrasts.side import Side
from credalopt.questions.digits import ToDigits, checked_settings, is_settled, settling_status, shown_digits
from credalopt.questions.network import Network
from credalopt.support.arguments import explains_types
from credalopt.support.arrays import Floats
from credalopt.support.clock import Deadline, as_deadline, closing_time, cut_off
from credalopt.support.errors import InputError
from credalopt.support.notices import notices
from credalopt.support.rounding import digits_for
from credalopt.support.tolerances import CONTRADICTION
from credalopt.support.workers import worker_count


@explains_types
def contrast(
    self: Network,
    target: object,
    *,
    state: object,
    exposure: object,
    exposed: object,
    unexposed: object = None,
    measure: str | Iterable[str] = "difference",
    causal: bool = False,
    given: "Given | None" = None,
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
) -> Contrast:
    """Bounds on how the risk of an outcome differs between two groups, with both risks taken in the same member.

    Args:
        target: The variable of the outcome.
        state: Its state that counts as the outcome, or a list of them.
        exposure: The variable whose states `exposed` and `unexposed` are compared. With two states, one is enough.
        measure: "difference", "ratio" or "odds-ratio", or a list of them.
        causal: Whether the exposure is set by intervention. Otherwise it is observed.
        given: The stratum. It, `soft` and `do` are as for `bounds`.
        digits: Stop once so many decimals are settled. By default 3, or as many as show the interval's width.
        tol: Go on until the gap is at most this instead. Above 1, it is a share of the bound.
        solver: It, `formulation`, `rel_tol`, `time_limit`, `jobs` and `seed` are as for `bounds`.

    >>> import credalopt as co
    >>> network = co.GlobalIDM(s=2).fit(co.read_data("example:clinic.csv"), co.read_graph("example:clinic.bif"))
    >>> network.contrast("lung", state="yes", exposure="smoke", exposed="yes").excludes_no_effect
    True
    """
    deadline, workers = as_deadline(time_limit), worker_count(jobs)
    settings = checked_settings(solver, formulation, digits, tol, rel_tol, seed)
    groups: dict[str, Any] = {"exposure": exposure, "exposed": exposed, "unexposed": unexposed, "causal": causal}
    asked = build_comparison(self.dag, target, state=state, measure=measure, given=given, soft=soft, do=do, **groups)

    def paired(searchers: Sequence[Searcher], joint: Search | None = None) -> dict[Measure, list[Side]]:
        return {
            own: [Side(self, asked, own, sign, searchers, settings, joint) for sign in (-1, 1)]
            for own in asked.measures
        }

    with deadline.catching_ctrl_c():
        pairs = {}
        with cut_off(deadline):
            pairs = paired([self.searcher(asked.risk(group), settings) for group in (0, 1)])
        pairs = pairs or paired([lambda payoff: NoSearch(float(payoff.max()))] * 2, NoSearch(math.inf))
        sides = [side for pair in pairs.values() for side in pair]
        for side in sides:
            side.tolerance = settings.tol
        started = start_searches(sides, deadline, workers)
        shown = {own.name: digits or _digits(pair, tol) for own, pair in pairs.items()}
        for pair in pairs.values():
            for side in pair:
                side.tolerance = _allowed_gap(side.attained, [own.attained for own in pair], settings)
        running: list[Search] = [
            ToDigits(side, shown[own.name] if tol is None else None) for own, pair in pairs.items() for side in pair
        ]
        advance_searches(running, deadline, workers)
        lowest, highest = sides[:2]
        risks = {"exposed": (lowest.risks[0], highest.risks[0]), "unexposed": (highest.risks[1], lowest.risks[1])}
        shown |= {name: digits or _digits(pair, None) for name, pair in risks.items()}
        advance_searches(
            [ToDigits(own, shown[name]) for name, pair in risks.items() for own in pair], deadline, workers
        )

    witnesses, tables, estimated = [], np.empty((0, 4)), np.zeros(4)
    with closing_time(deadline):
        for search in (*started, *(risk for side in started for risk in side.risks)):
            if (witness := search.witness()) is not None:
                tables = np.vstack([tables, asked.risks(witness)])
                witnesses.append(witness)
        estimated = estimated if self._point_estimate is None else asked.risks(self._point_estimate)
    intervals = {own.name: _interval(own, pair, witnesses, tables, estimated, settings) for own, pair in pairs.items()}
    exact = all(entry.exact for entry in intervals.values())
    settled = tol is None and all(is_settled(own, shown[name], settings.tol) for name, own in intervals.items())
    return Contrast(
        intervals,
        asked.labels,
        self.model,
        settling_status(exact, settled, running, deadline),
        deadline.elapsed,
        self.missing,
        risks={
            name: _risk(pair, witnesses, tables[:, 2 * group :][:, :2], estimated[2 * group :][:2], settings)
            for group, (name, pair) in enumerate(risks.items())
        },
        digits=shown,
    )


def _digits(pair: Sequence[Search], tol: float | None) -> int:
    return shown_digits(-pair[0].attained, pair[1].attained) if tol is None else digits_for(tol)


def _allowed_gap(value: float, ends: Iterable[float], settings: Settings) -> float:
    size = max((abs(end) for end in ends if math.isfinite(end)), default=0.0)
    return (settings.allowed_gap(size) or settings.tol) * (max(1.0, abs(value)) if math.isfinite(value) else 1.0)


def _interval(
    measure: Measure,
    pair: Sequence[Side],
    witnesses: Sequence[Witness],
    tables: Floats,
    estimated: Floats,
    settings: Settings,
) -> Interval:
    values = measure.value(tables)
    best: list[tuple[float, Witness | None]] = [(math.nan, None)] * 2
    if not np.isnan(values).all():
        places = int(np.nanargmin(values)), int(np.nanargmax(values))
        best = [(sign * float(values[place]), witnesses[place]) for sign, place in zip((-1, 1), places, strict=True)]
    elif all(side.certified == -math.inf for side in pair):
        raise InputError(f"The {measure.title} is 0 / 0 in every member. Ask for the difference.")
    bounds, exact, scale = [], True, float(tables[:, ::2].max(initial=0.0))
    for side, (value, _) in zip(pair, best, strict=True):
        while (beyond := value - side.certified) > CONTRADICTION * (scale + min(abs(value), abs(side.certified))):
            if side.checked:
                raise false_proof(side.certified_by, beyond)
            notices.warning("A witness contradicts the bound that %s claims, so it is not used.", side.certified_by)
            side.discard_claim()
        bounds.append(float(np.fmax(side.certified, value)))
        exact &= bounds[-1] <= value + _allowed_gap(value, [own for own, _ in best], settings)
    return Interval(
        *(0.0 - bounds[0], 0.0 - best[0][0], best[1][0], bounds[1] + 0.0, exact),
        {"lower": pair[0].certified_by, "upper": pair[1].certified_by},
        *(best[0][1], best[1][1]),
        {"lower": pair[0].checked, "upper": pair[1].checked},
        float(measure.value(estimated)),
    )


def _risk(
    pair: Sequence[Search], witnesses: Sequence[Witness], outcomes: Floats, estimated: Floats, settings: Settings
) -> Interval:
    possible = np.flatnonzero(outcomes.any(axis=1))
    lower, upper = (PayoffSide(search, 0.0) for search in pair)
    members = [witnesses[place] for place in possible.tolist()]
    interval = witnessed_interval(lower, upper, np.array([1.0, 0.0]), members, list(outcomes[possible]), settings)
    return replace(interval, estimate=float(estimated[0]) if estimated.any() else math.nan)
