"""Each method's way from tables of scores to members."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from credalopt.graphs.batch import GraphBatch, firsts
from credalopt.structure.constraints import ArcRules, Pair, link_matrix
from credalopt.structure.outcome import TOLERANCE
from credalopt.structure.parent_sets import ParentSets, Pruning
from credalopt.structure.sets.degenerate import families_of_minimal_graphs
from credalopt.structure.sets.listing import Lister, OutOfTime
from credalopt.structure.sets.nested import Parents, directed_as_in, keeping_colliders, preferred, skeleton_of
from credalopt.structure.sets.request import Request
from credalopt.structure.sets.strata import Found, Links, Stratum
from credalopt.support.arrays import Ints
from credalopt.support.clock import Deadline
from credalopt.support.errors import InputError

_FIRST_SLACK = 3.0
_WITH_TIES = Pruning(slack=2 * TOLERANCE)


@dataclass(eq=False)
class SetSearch:
    """One run of a method. If OutOfTime ends it, its fields still hold what was found."""

    request: Request
    rules: ArcRules
    cap: int
    solver: str
    deadline: Deadline
    announce: Callable[[Found], None]
    report: Callable[[str], None]

    parts: list[Found] = field(default_factory=list)
    links: Links = field(default_factory=Links)
    #: The best graph seen, which stands in for the set until a member is known.
    incumbent: Found | None = None
    threshold: float | None = None
    tied: bool | None = False
    capped: bool = False

    def cut(self, tables: Sequence[ParentSets]) -> None:
        """The graphs within the slack of the best of all tables."""
        drop_losses = None
        if self.request.method == "degenerate":
            table, drop_losses = families_of_minimal_graphs(tables[0], self.rules.protected)
            tables = [table]
        leader, choice = self._best_of_all(tables)
        self.threshold = tables[leader].score_of(choice) - self.request.slack
        strata = [self._stratum(table, at, self.threshold) for at, table in enumerate(tables)]
        strata[leader].drop_losses = drop_losses
        strata[leader].best = choice if drop_losses is None else None
        self._list([strata.pop(leader), *strata])

    def admissible(self, tables: Sequence[ParentSets]) -> None:
        self._list([self._optimal(table, at, self.rules.links) for at, table in enumerate(tables)])

    def best(self, tables: Sequence[ParentSets]) -> None:
        """One more than `k` graphs are sought, to learn whether the last one is tied."""
        wanted = self.request.k + 1
        leader, choice = self._best_of_all(tables)
        best_score, slack = tables[leader].score_of(choice), _FIRST_SLACK
        worst_score = min(table.scores[table.starts[1:] - 1].sum() for table in tables)
        strata = [self._stratum(table, at, best_score) for at, table in enumerate(tables)]
        strata.insert(0, strata.pop(leader))
        kept = Found.of_choices(tables[leader], choice[None], strata[0].ess)

        def least() -> float:
            return best_score - slack if len(kept) < wanted else float(kept.scores[-1]) + 2 * TOLERANCE

        try:
            while True:
                for stratum in strata:
                    stratum.threshold = least()
                    for found in stratum.members(batch=min(2 * wanted + 50, 20_000)):
                        merged = Found.joining([kept, found]).best_first()
                        kept = merged.select(firsts(merged.graphs.graph_numbers())[:wanted])
                        stratum.threshold = least()
                        self.report(f"{len(kept):,} graphs score {kept.scores[-1]:.2f} or more")
                if len(kept) == wanted or best_score - slack < worst_score:
                    break
                slack *= 3
            self.tied = len(kept) == wanted and bool(kept.scores[-2] - kept.scores[-1] <= TOLERANCE)
        finally:
            self._keep(kept.select(np.arange(min(len(kept), self.request.k))))
        self.threshold = float(self.parts[0].scores[-1])

    def nested(self, inner_table: ParentSets, outer_table_for: Callable[[list[Pair]], ParentSets]) -> None:
        inner_stratum = self._optimal(inner_table, 0, self.rules.links)
        inner = self._preferred(inner_stratum)
        links = skeleton_of(inner)
        table = outer_table_for(links)
        table = table.select(keeping_colliders(table, inner))
        table = table.pruned(_WITH_TIES, protected=self.rules.protected | link_matrix(links, len(inner)))
        outer_stratum = self._optimal(table, 1, links)
        outer = self._preferred(outer_stratum)
        # Equivalent graphs have the same BDeu score, so the inner graph may take the outer one's directions.
        graphs = GraphBatch.of_parents([directed_as_in(outer, inner), outer])
        scores = np.array([inner_stratum.threshold, outer_stratum.threshold])
        self._keep(Found(graphs, scores, np.array(self.request.sample_sizes)))

    def _preferred(self, stratum: Stratum) -> Parents:
        parts, capped = self._up_to_the_cap(stratum.members())
        graphs = Found.joining(parts).graphs
        row, tied = preferred(graphs, stratum.table.names)
        self.tied = True if tied or self.tied else None if capped else self.tied
        return graphs.parents(row)

    def _up_to_the_cap(self, batches: Iterable[Found], keep: bool = False) -> tuple[list[Found], bool]:
        parts, room = [], self.cap
        for found in batches:
            if room:
                parts.append(found if len(found) <= room else found.select(np.arange(room)))
                if keep:
                    self._keep(parts[-1])
            room -= len(found)
            if room < 0:
                return parts, True
            self.report(f"{self.cap - room:,} graphs listed")
        return parts, False

    def _list(self, strata: Sequence[Stratum]) -> None:
        def batches() -> Iterable[Found]:
            # The best of each stratum comes first, so that a capped list lacks none of them.
            for stratum in strata:
                if stratum.best is not None:
                    yield Found.of_choices(stratum.table, stratum.best[None], stratum.ess)
            for stratum in strata:
                yield from stratum.members(skipping=stratum.best)

        _, self.capped = self._up_to_the_cap(batches(), keep=True)
        for stratum in strata if self.capped else ():
            self.links.settle(stratum, lambda left: self.report(f"{left:,} links to check"))

    def _keep(self, found: Found) -> None:
        self.parts.append(found)
        self.links.see(found.graphs)
        self.announce(found)

    def _stratum(self, table: ParentSets, at: int, threshold: float, links: Sequence[Pair] | None = None) -> Stratum:
        lister = Lister(table, self.rules.links if links is None else links, self.deadline)
        return Stratum(lister, self.request.sample_sizes[at], threshold)

    def _optimal(self, table: ParentSets, at: int, links: Sequence[Pair]) -> Stratum:
        choice = self._solve(table, at, links, -math.inf)
        if choice is None:
            raise _no_graph()
        stratum = self._stratum(table, at, table.score_of(choice), links)
        stratum.best = choice
        return stratum

    def _best_of_all(self, tables: Sequence[ParentSets]) -> tuple[int, Ints]:
        """Small sample sizes come first and solve fastest. The others need only be shown not to do better."""
        leader, best_score = None, -math.inf
        for at, table in enumerate(tables):
            choice = self._solve(table, at, self.rules.links, best_score)
            if choice is not None and table.score_of(choice) > best_score:
                leader, best_score = (at, choice), table.score_of(choice)
        if leader is None:
            raise _no_graph()
        return leader

    def _solve(self, table: ParentSets, at: int, links: Sequence[Pair], at_least: float) -> Ints | None:
        from credalopt.structure.branch_and_cut import BranchAndCut

        def watch(score: float, bound: float) -> None:
            self.report(f"best score {score:.2f}, bound {bound:.2f}")

        outcome = BranchAndCut(table).solve(links=links, at_least=at_least, time_limit=self.deadline, progress=watch)
        if outcome.choice is not None and (self.incumbent is None or outcome.score > self.incumbent.scores[0]):
            self.incumbent = Found.of_choices(table, outcome.choice[None], self.request.sample_sizes[at])
        if not (outcome.finished and table.complete):
            raise OutOfTime
        return outcome.choice


def _no_graph() -> InputError:
    return InputError("No acyclic graph meets the constraints with these parent sets. Drop or relax a constraint.")
