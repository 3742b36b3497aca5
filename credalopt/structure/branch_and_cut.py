"""Branch and cut on one warm LP."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from credalopt.structure.branching import Group, Pseudocosts, Split, fractional_splits
from credalopt.structure.constraints import Pair, link_matrix
from credalopt.structure.cuts import Cuts
from credalopt.structure.orders import OrderSearch, order_following
from credalopt.structure.outcome import NO_GRAPH, TOLERANCE, Outcome, Watcher
from credalopt.structure.parent_sets import TIE, ParentSets
from credalopt.structure.relaxation import Relaxation
from credalopt.structure.separation import Support, violated_cuts
from credalopt.support.arrays import Flags, Floats, Ints
from credalopt.support.clock import Deadline, as_deadline

P = dict(stake=2,sp=1,pc=0,nrm=1,pf=0.2,pfirst=0,per=1.0, root_stall=0.001, stall=0.1, sb=0, rel=1, sbit=40, dive=30, kicks=20, v=0, par=0.8, nk=3, shrink=0.5)


class BranchAndCut:
    """Finds the best graph of a table, again and again under different restrictions. The cuts are kept between solves.

    `ranks` are those of the cuts to look for; `(1,)` is cluster cuts alone.
    """

    def __init__(self, table: ParentSets, *, ranks: Sequence[int] = (1, 2, 3), clusters_only=False, order=None) -> None:
        self.table, self.ranks = table, (1,) if clusters_only else ranks
        self.pseudocosts = Pseudocosts()
        self.order = np.arange(len(table.names)) if order is None else order
        self._relaxation: Relaxation | None = None

    def solve(
        self,
        *,
        allowed: Flags | None = None,
        links: Sequence[Pair] = (),
        at_least: float = -math.inf,
        first: bool = False,
        node_limit: float = math.inf,
        time_limit: float | Deadline | None = None,
        progress: Watcher | None = None,
    ) -> Outcome:
        """The best graph of `allowed` families that has all the `links` and scores `at_least` so much.

        With `first`, any such graph will do. To forbid a link, clear `table.with_link(a, b)` from `allowed`.
        """
        allowed = np.ones(len(self.table), dtype=bool) if allowed is None else allowed.copy()
        if not np.bincount(self.table.children[allowed], minlength=len(self.table.names)).all():
            return NO_GRAPH
        self._relaxation = self._relaxation or Relaxation(self.table, "highs")
        links = sorted({(min(link), max(link)) for link in links})
        search = _Search(self, self._relaxation, allowed, links, at_least, first, as_deadline(time_limit), progress)
        return search.run(node_limit)

    def binding_cuts(self) -> Cuts:
        cuts = self._relaxation.cuts
        return cuts[~cuts.is_demand & (self._relaxation._duals > 0)]


@dataclass(eq=False)
class _Node:
    bound: float
    packed_allowed: np.ndarray
    demands: tuple[Group, ...]
    origin: tuple[Split, bool, float] | None = None


class _Search:
    """One solve. Values and bounds are on the relaxation's scale."""

    def __init__(self, owner, relaxation: Relaxation, allowed, links, at_least, first, deadline, progress) -> None:
        self._owner, self._table, self._relaxation = owner, owner.table, relaxation
        self._allowed, self._links, self._first = allowed, links, first
        self._deadline, self._progress = deadline, progress
        self._choice: Ints | None = None
        self._value = -math.inf
        self._cutoff = max(relaxation.floor, at_least - relaxation.offset - 10 * TIE)
        self._closed_bound = -math.inf
        self._open: list[_Node] = []
        self._nodes = 0
        self._orders: OrderSearch | None = None
        self._linked = link_matrix(links, len(self._table.names))

    def run(self, node_limit: float) -> Outcome:
        self._open.append(_Node(0.0, np.packbits(self._allowed), tuple(self._links)))
        self._reset_orders()
        self._try_order(self._owner.order, 0)
        while self._open and not self._stopping() and self._nodes < node_limit:
            if self._nodes % P['dive'] == 0:
                best = max(range(len(self._open)), key=lambda place: self._open[place].bound)
                self._open.append(self._open.pop(best))
            node = self._open[-1]
            children = self._expand(node) if node.bound > self._cutoff else []
            if children is None:
                break
            self._open[-1:] = children
            if not children:
                self._closed_bound = max(self._closed_bound, node.bound)
            if P['v'] and self._nodes % P['v'] == 0:
                r=self._relaxation
                print(f'{self._deadline.elapsed:.1f} n{self._nodes} open {len(self._open)} inc {self._value+r.offset:.3f} b {self._bound()+r.offset:.3f} rows {len(r.cuts)} cols {len(r._families)} nnz {r._lp.matrix.nnz} allowed {self._allowed.sum()} solves {r.solves} its {r.iterations}',flush=True)
        offset = self._relaxation.offset
        score = -math.inf if self._choice is None else self._table.score_of(self._choice)
        finished = all(node.bound <= self._cutoff for node in self._open) or (self._first and self._choice is not None)
        bound = -math.inf if finished and self._choice is None else max(score, self._bound() + offset)
        return Outcome(self._choice, score, bound, finished, self._nodes)

    def _stopping(self) -> bool:
        return self._deadline.expired or (self._first and self._choice is not None)

    def _bound(self) -> float:
        return max(self._value, self._closed_bound, *(node.bound for node in self._open))

    def _reset_orders(self) -> None:
        families = np.flatnonzero(self._allowed)
        values = self._relaxation.values[families]
        if self._links:
            values = values - self._relaxation.floor * self._table.count_arcs(self._linked)[families]
        self._orders = OrderSearch(self._table, families, values)

    def _try_order(self, order: Ints, kicks: int) -> None:
        order, choice = self._orders.improve(order, kicks=kicks, seed=self._relaxation.solves)
        if choice is not None and self._offer(choice):
            self._owner.order = order

    def _offer(self, choice: Ints) -> bool:
        value = float(self._relaxation.values[choice].sum())
        if value <= self._cutoff:
            return False
        parents = self._table.parents[choice]
        if not all(one in parents[other] or other in parents[one] for one, other in self._links):
            return False
        self._choice, self._value, self._cutoff = choice, value, value + TOLERANCE
        return True

    def _expand(self, node: _Node) -> list[_Node] | None:
        relaxation, is_root = self._relaxation, self._nodes == 0
        self._nodes += 1
        relaxation.restrict(np.unpackbits(node.packed_allowed, count=len(self._table)).view(bool) & self._allowed, node.demands)
        parent_bound, bounds = node.bound, []
        for round_ in count():
            solution = relaxation.solve(self._cutoff, self._deadline)
            node.bound = min(node.bound, solution.bound)
            support = solution.support
            if support is not None and node.bound > self._cutoff and (is_root or round_ == 0):
                self._try_order(order_following(support), (P['kicks'] if round_ >= 8 else 0) if is_root else P['nk'])
            if node.bound <= self._cutoff:
                break
            if self._stopping():
                return None
            if support is None: return None
            whole = len(support.families) == len(self._table.names)
            if whole and self._table.order_of(support.families) is not None:
                self._offer(support.families)
                if node.bound <= self._cutoff:
                    break
            if P['v']==1: print(f'{self._deadline.elapsed:.3f} b {solution.bound-self._cutoff:.2f} v {solution.value-self._cutoff:.2f} rows {len(relaxation.cuts)} act {(relaxation._duals>0).sum()} cols {len(relaxation._families)} nnz {relaxation._lp.matrix.nnz} sup {len(support.families)} its {relaxation.iterations}')
            bounds.append(node.bound)
            gap = node.bound - self._cutoff
            if is_root:
                stalled = len(bounds) > 3 and bounds[-4] - bounds[-1] < 3 * P['root_stall'] * gap
            else:
                stalled = len(bounds) > 1 and bounds[-2] - bounds[-1] < P['stall'] * gap
            stalled = stalled and not whole
            if solution.bound - solution.value > P['pf'] * (solution.value - self._cutoff) and not solution.priced_out:
                bounds.pop()
                stalled = False
                if P['pfirst'] or solution.value <= self._cutoff: continue
            if stalled:
                break
            cuts = self._separate(support) if not stalled else ()
            if not len(cuts) and solution.priced_out:
                break
            if len(cuts): relaxation.add(cuts)
        if node.origin:
            self._owner.pseudocosts.record(*node.origin, parent_bound - max(node.bound, self._cutoff))
        if node.bound <= self._cutoff:
            return []
        allowed = self._surviving()
        if is_root:
            self._allowed = allowed
            self._reset_orders()
            relaxation.allow(allowed)
            relaxation.shrink()
        return self._branch(node, support, allowed)

    def _surviving(self) -> Flags:
        bound = self._relaxation.losses(0.0)[0]
        _, families, _ = self._relaxation.losses(bound - self._cutoff)
        allowed = np.zeros(len(self._table), dtype=bool)
        allowed[families] = True
        return allowed

    def _separate(self, support: Support) -> Cuts:
        from credalopt.structure.selection import select
        return select(self._relaxation, support, self._owner.ranks, P)

    def _branch(self, node: _Node, support: Support, allowed: Flags) -> list[_Node]:
        splits, costs, relaxation = fractional_splits(support), self._owner.pseudocosts, self._relaxation
        vals = relaxation.values[support.families]
        n = len(self._table.names)
        mean = np.bincount(support.children, support.weights*vals, n)
        dev = support.weights * (vals - mean[support.children])
        def stake(split):
            w = splits[split]
            if P['stake']==0: return 1.0
            if P['stake']==2: return relaxation._duals @ (relaxation.cuts.classes[:, list(split.group)] >= 0).all(axis=1) + 1e-6
            t = 0
            for child in split.group[-1:] if split.directed else split.group:
                own = slice(support.starts[child], support.starts[child+1])
                has = np.ones(own.stop-own.start, bool)
                for p in split.group:
                    if p != child: has &= (support.parents[own]==p).any(axis=1)
                t += abs(dev[own][has].sum())
            return t/(w*(1-w)) + 1e-6
        stakes = {split: stake(split)**P['sp'] for split in splits}
        def merit(split):
            w = splits[split]
            return costs.merit(split, w) if P['pc'] else w*(1-w)*stakes[split]
        ranked = sorted(splits, key=lambda split: -splits[split]*(1-splits[split])*stakes[split])
        side_bounds = {}
        for split in [split for split in ranked[:P['sb']] if costs.trials(split) < P['rel']]:
            for answer in (False, True):
                relaxation.restrict(*split.side(answer, self._table, allowed, node.demands), tidy=False)
                solution = relaxation.solve(self._cutoff, self._deadline, iteration_limit=P['sbit'], probe=True)
                side_bounds[split, answer] = solution.bound
                costs.record(split, answer, splits[split], node.bound - max(solution.value, self._cutoff))
        split = max(([s for s in splits if costs.trials(s)] if P['pc'] else []) or ranked, key=merit)
        children = []
        for answer in sorted((False, True), key=lambda answer: -costs.fall(split, answer, splits[split])):
            own, demands = split.side(answer, self._table, allowed, node.demands)
            children.append(_Node(node.bound, np.packbits(own), demands, (split, answer, splits[split])))
        return children
