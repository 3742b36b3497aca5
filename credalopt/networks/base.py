"""What every credal network can do, and the estimators that fit one to data."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from credalopt.data.gaps import Missing
from credalopt.graphs.conversion import GraphLike
from credalopt.graphs.dag import Dag
from credalopt.inference.bounding import IntervalProgress, bound_query
from credalopt.inference.elimination import payoff_weights
from credalopt.inference.entropy import Entropy, JointEntropy
from credalopt.inference.evidence import Given, Soft
from credalopt.inference.objective import ceiling
from credalopt.inference.query import Query, build_query, question_of
from credalopt.inference.result import Bounds
from credalopt.inference.search.base import Search, Searcher, Settings
from credalopt.inference.search.formulation import Formulation, SolverSearch
from credalopt.inference.search.portfolio import Portfolio, WiderModel
from credalopt.inference.search.soft import SoftSearcher
from credalopt.inference.vacuity import explain_vacuous
from credalopt.inference.witness import Witness
from credalopt.multinomial.checks import check_count_range
from credalopt.networks.gaps.treatment import Gaps
from credalopt.networks.separate.incomplete import table_reach
from credalopt.networks.statistics import FamilyCounts, count_families
from credalopt.questions.contrasts.bounding import contrast
from credalopt.questions.explanations.result import explanations
from credalopt.questions.influence.assess import influence
from credalopt.questions.marginals import marginals
from credalopt.support.arguments import explains_types
from credalopt.support.arrays import Floats
from credalopt.support.clock import Deadline, as_deadline, closing_time
from credalopt.support.errors import ImpossibleEvidenceError, InputError, LimitError, WitnessError
from credalopt.support.workers import worker_count

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

    from credalopt.data.dataset import Dataset
    from credalopt.inference.program import BoundProgram

_Network = TypeVar("_Network", bound="CredalNetwork")


class JointIDM(NamedTuple):
    """The `counts`, plus any prior of weight `sample_size` on the joint states; if `corners_only`, on just one."""

    counts: FamilyCounts
    sample_size: float
    corners_only: bool


class CredalNetwork(ABC):
    """A set of Bayesian networks. A new kind implements `_searcher`, `_check_member` and `table_bounds`."""

    dag: Dag
    #: The model's name, when no estimator gave it one.
    kind = "credal"
    #: Whether the choice in one row limits the choice in another.
    coupled = False
    #: Whether it has just one member.
    precise = False
    #: Set if the model is such an IDM, whose dominance has a closed test.
    joint_idm: JointIDM | None = None
    #: The names that `formulation=` takes; the first is the default for a named solver.
    formulations: tuple[str, ...] = ()
    #: What the network was fitted with, and to, if it was.
    estimator: "Estimator[Any] | None" = None
    counts: FamilyCounts | None = None
    #: What its answers assume of any gaps in the data, as plain values.
    missing: Mapping[str, Any] | None = None

    @property
    def model(self) -> str:
        return self.kind if self.estimator is None else self.estimator.name

    @property
    def gaps(self) -> Gaps | None:
        """The incomplete records that it was fitted to, and what it assumes of them."""
        return None if self.counts is None else self.counts.gaps

    @property
    def graph(self) -> "nx.DiGraph[str]":
        return self.dag.to_graph()

    def __repr__(self) -> str:
        arcs = sum(map(len, self.dag.parents))
        return f"{type(self).__name__}({self.estimator or self.kind}, {len(self.dag)} variables, {arcs} arcs)"

    @explains_types
    def bounds(
        self,
        target: object = None,
        *,
        state: object = None,
        given: "Given | None" = None,
        soft: Soft | None = None,
        event: Mapping[Any, Any] | None = None,
        expectation: Mapping[Any, float] | None = None,
        do: Mapping[Any, Any] | None = None,
        solver: str = "auto",
        formulation: str = "auto",
        time_limit: float | Deadline | None = 10.0,
        tol: float = 1e-6,
        rel_tol: float = 1e-3,
        jobs: int | None = None,
        seed: int = 0,
        progress: IntervalProgress | None = None,
    ) -> Bounds:
        """Certified and attained bounds over all members that make the evidence possible.

        Args:
            target: The variable whose states are bounded. With no target or event, the evidence's probability is.
            state: Bound only this state of the target, or each of a list of them.
            given: The evidence, such as `{"xray": "yes", "age": 58, "ecg": ["mild", "severe"]}`; or a pandas record,
                whose gaps are unobserved.
            soft: A likelihood for each state of some variables, such as `{"xray": {"yes": 0.8, "no": 0.2}}`.
            event: In place of a target, such as `{"a": "yes", "b": ["low", "mid"]}`.
            expectation: A value for each state of the target. Their mean is bounded.
            do: The variables that are fixed by intervention, and their states.
            solver: "auto" for the model's own search, or a solver such as "scip", which is given the whole problem.
            formulation: The program for a named solver: one of `formulations`.
            time_limit: After so many seconds, or on Ctrl-C, the bounds are still valid, but wider. None is no limit.
            tol: A bound is exact when its gap is at most this,
            rel_tol: and at most this share of the upper bound.
            jobs: The number of cores. By default, all.
            seed: The same seed gives the same answer, unless the time limit cuts in.
            progress: Is called now and then with the intervals so far.
        """
        deadline, workers = as_deadline(time_limit), worker_count(jobs)
        query = build_query(
            self.dag, target, state=state, given=given, soft=soft, event=event, expectation=expectation, do=do
        )
        settings = Settings(solver, formulation, tol, rel_tol, seed)
        with deadline.catching_ctrl_c():
            prepared = cache(lambda: self.searcher(query, settings))  # within the time limit
            intervals, status = bound_query(
                query, lambda payoff: prepared()(payoff), settings, deadline, workers, progress
            )
        explain_vacuous(query, intervals, status, settings, is_learned=self.counts is not None)
        asked = question_of(query, target=target, state=state, event=event, expectation=expectation)
        estimates = {}
        with closing_time(deadline):
            estimates = self._estimates(query)
        intervals = {name: replace(own, estimate=estimates.get(name, math.nan)) for name, own in intervals.items()}
        return Bounds(intervals, asked, self.model, status, deadline.elapsed, self.missing)

    contrast = contrast
    marginals = marginals
    explanations = explanations
    influence = influence

    @explains_types
    def problem(
        self,
        target: object = None,
        *,
        state: object = None,
        given: Mapping[Any, Any] | None = None,
        event: Mapping[Any, Any] | None = None,
        expectation: Mapping[Any, float] | None = None,
        do: Mapping[Any, Any] | None = None,
        side: str = "upper",
        formulation: str = "auto",
        cover: Sequence[Sequence[object]] | None = None,
    ) -> "BoundProgram":
        """The labelled program whose optimum is the "lower" or "upper" `side` of a query, to change and to solve.

        `target`, `state`, `given`, `event`, `expectation`, `do` and `formulation` are as for `bounds`, and must ask
        for one number. In a global IDM, `cover` lists the groups of variables whose joint weights α are wanted, besides
        the families that the query needs. By default they are all the families.
        """
        from credalopt.inference.program import BoundProgram

        query = build_query(self.dag, target, state=state, given=given, event=event, expectation=expectation, do=do)
        name, groups = self._formulation_name(formulation.lower()), None if cover is None else self.dag.groups(cover)
        formulate = partial(self._formulate_as_asked, query, formulation=name, cover=groups)
        return BoundProgram(query, side, name, formulate, self.check_witness)

    def searcher(self, query: Query, settings: Settings) -> Searcher:
        """Prepare what the searches of one `query` share, under these `settings`. Raises ImpossibleEvidenceError."""
        if settings.formulation != "auto":
            self._formulation_name(settings.formulation)
        if settings.solver != "auto":
            from credalopt_solvers import get_solver

            get_solver(settings.solver)
        if query.soft:
            return SoftSearcher(query, lambda plain: self.searcher(plain, settings))
        searcher = self._searcher(query, settings)
        own_searcher = cache(lambda: self.searcher(query, replace(settings, solver="auto", formulation="auto")))
        wider = self._wider_model(query, settings) if settings.automatic else None

        def search(payoff: Floats) -> Search:
            found = searcher(payoff) if wider is None else Portfolio(searcher(payoff), wider, payoff)
            if isinstance(found, SolverSearch) and not settings.automatic:
                found.own_search = lambda: own_searcher()(payoff)
            found.certify(ceiling(payoff, conditional=query.conditional), Search.certified_by)
            return found

        return search

    def formulate(self, query: Query, payoff: Floats, formulation: str = "auto") -> Formulation:
        """The optimisation problem whose maximum is the upper bound of `payoff` in `query`, by this `formulation`."""
        if query.soft:
            raise InputError("Soft evidence takes a series of programs, so no one program states it.")
        return self._formulate(query, payoff, self._formulation_name(formulation))

    @explains_types
    def check_witness(self, witness: Witness) -> None:
        """Raise WitnessError unless the `witness` is a member. Uses plain arithmetic, and no solver."""
        if witness.dag != self.dag:
            raise WitnessError("The witness's graph is not the network's.")
        witness.check_tables()
        self._check_member(witness)

    @explains_types
    def check_data(self, data: "Dataset | pd.DataFrame") -> None:
        """Raise WitnessError unless the network was fitted to exactly the records of `data`."""
        if self.counts is None:
            raise InputError(f"The model {self.model} holds no counts, so it cannot be checked against data.")
        self.counts.check_data(data)

    @explains_types
    def update(self, data: "Dataset | pd.DataFrame") -> "CredalNetwork":
        """The network fitted to the records of `data` as well as the earlier ones."""
        if self.estimator is None or self.counts is None:
            raise InputError("Only a network that was fitted to data can be updated.")
        updated: CredalNetwork = self.estimator.fit_counts(self.counts.updated(data))
        return updated

    def to_separate(self) -> "CredalNetwork":
        """The wider model in which each row ranges over its own set, whatever the other rows do."""
        if not self.coupled:
            return self
        kind = resolve_name("credalopt:SeparateNetwork")  # a subclass, so it cannot be imported here
        separate: CredalNetwork = kind.around(self.dag, [self.table_bounds(name) for name in self.dag.names])
        return separate

    def has_interval_rows(self, variable: object) -> bool:
        """Whether each row of the table of `variable` may be any distribution within its `table_bounds`."""
        return self.precise

    @abstractmethod
    def table_bounds(self, variable: object) -> tuple[Floats, Floats]:
        """The lower and the upper table of `variable`, whose axes are its parents and then itself."""

    @abstractmethod
    def _searcher(self, query: Query, settings: Settings) -> Searcher: ...

    @abstractmethod
    def _check_member(self, witness: Witness) -> None: ...

    def _wider_model(self, query: Query, settings: Settings) -> WiderModel | None:
        """A model that contains this one, and whose search may prove more in the time."""
        return None

    @cached_property
    def _point_estimate(self) -> Witness | None:
        """The relative frequencies, if it has counts and is not precise; otherwise the middle of each row."""
        if self.counts is None or self.precise:
            tables = [np.add(*self.table_bounds(name)) for name in self.dag.names]
        else:
            tables = [table + ~table.any(axis=-1, keepdims=True) for table in self.counts.tables]
        return Witness(self.dag, tuple(table / table.sum(axis=-1, keepdims=True) for table in tables))

    def _estimates(self, query: Query) -> dict[str, float]:
        if (point := self._point_estimate) is None:
            return {}
        try:
            weights = payoff_weights(query, point.dag, point.tables)
        except (ImpossibleEvidenceError, LimitError):
            return {}
        return {name: float((weights * payoff).sum()) for name, payoff in query.payoffs.items()}

    def _by_graph(self, query: Query, prepare: Callable[[Any], Searcher]) -> Searcher:
        """The searcher that `prepare` gives a network on one graph. A set of graphs joins those of its members."""
        return prepare(self)

    def _each_graph(self, query: Query) -> "Iterable[CredalNetwork]":
        """Networks on one graph each, best first, whose members give all the answers to `query`."""
        return [self]

    def _decide(self, target: str, **options: Any) -> Any:
        return resolve_name("credalopt:decide")(self, target, **options)  # which imports this module

    def _records_in(self, node: int, parents: tuple[int, ...]) -> tuple[float, float]:
        """The weight that is known to lie in one row, and that of the incomplete records which may."""
        if self.counts is None:
            return math.nan, math.nan
        sure, optional, free = (float(part[parents].sum()) for part in table_reach(self.counts, node))
        return sure, optional + free

    def _with_records(self, rows: Sequence[tuple[int, tuple[int, ...]]], more: float) -> "CredalNetwork | None":
        """The model with `more` records like those that it has: in each of these rows alone, or else in all tables."""
        if self.counts is None or self.estimator is None:
            return None
        incomplete, total = self.counts.incomplete, sum(map(np.sum, table_reach(self.counts, self.dag.order[0])))
        growth = 1.0 if rows or not total else 1 + more / total
        tables = tuple(growth * table for table in self.counts.tables)
        for node, parents in rows:
            seen = table_reach(self.counts, node).sure[parents]
            tables[node][parents] += more * (seen / seen.sum() if seen.any() else 1 / len(seen))
        incomplete = incomplete and replace(incomplete, weights=growth * incomplete.record_weights)
        network: CredalNetwork = self.estimator.fit_counts(FamilyCounts(self.dag, tables, incomplete))
        return network

    def _randomised(self, node: int) -> "tuple[CredalNetwork, Callable[[Witness], Witness]] | None":
        """The model in which a fair draw sets `node`, and the other tables range as they do here; and the way back to a
        member with the same other tables. Without it, a causal contrast is bounded by its two risks alone.
        """
        return None

    def _on_equivalent(self, dag: Dag) -> "tuple[CredalNetwork, Callable[[Witness], Witness]] | None":
        """The same joint distributions on the equivalent graph `dag`, if it has them; and the way back."""
        return None

    def _best_response(self, member: Witness, slopes: Sequence[Floats]) -> Witness | None:
        """The member that gains most on this one to first order, for a function with these `slopes` by cell."""
        return None

    def _mixture(self, first: Witness, second: Witness, share: float) -> Witness | None:
        """The member at this `share` of the way from one to another, if the model is convex in its parameters."""
        return None

    def _most_entropy(self, joint: JointEntropy, deadline: Deadline) -> tuple[Entropy, float]:
        """The end of a local search, and a bound on the entropy of any member."""
        raise InputError(f"There is no search for the most entropy in the model {self.model}.")

    def _formulate(self, query: Query, payoff: Floats, formulation: str) -> Formulation:
        raise InputError(f"The model {self.model} has no formulation for a solver.")

    def _formulate_as_asked(
        self, query: Query, payoff: Floats, formulation: str, cover: list[tuple[int, ...]] | None
    ) -> Formulation:
        """A model whose presolve changes what its variables mean does without that here."""
        if cover:
            raise InputError(f"The model {self.model} has no joint prior, so it takes no `cover`.")
        return self._formulate(query, payoff, formulation)

    def _formulation_name(self, name: str) -> str:
        if name == "auto" and self.formulations:
            return self.formulations[0]
        if name not in self.formulations:
            known = f"Choose from: {', '.join(self.formulations)}." if self.formulations else "It needs no solver."
            raise InputError(f"The model {self.model} has no formulation {name!r}. {known}")
        return name


class Estimator(ABC, Generic[_Network]):
    """Each estimator is a frozen dataclass of its parameters, which it checks when it is made.

    It implements `_network`, and says what holds for it. Each answer that is left False costs only a shortcut or a use.
    """

    #: The value of `--model` that chooses it.
    name: ClassVar[str]
    #: Whether its set of members grows with its parameter `s`, so that `robustness` can vary that.
    grows_with_s: ClassVar[bool] = False
    #: Whether its priors are on the joint states, whatever the graph. If `is_plain`, only a query's ancestors matter.
    has_joint_prior: ClassVar[bool] = False
    #: Whether it uses `FamilyCounts.incomplete`. If not, `missing="bounds"` is refused.
    takes_incomplete: ClassVar[bool] = False

    @property
    def is_plain(self) -> bool:
        """False for a global IDM whose priors are constrained, or need only agree in pairs."""
        return True

    @property
    def respects_equivalence(self) -> bool:
        """Whether equivalent graphs give the same joint distributions."""
        return self.has_joint_prior and self.is_plain

    @explains_types
    def fit(
        self,
        data: "Dataset | pd.DataFrame",
        graph: GraphLike,
        *,
        missing: Missing | None = None,
        not_at_random: float | None = None,
    ) -> _Network:
        """The network for the records `data`, on a `graph` that `as_graph` takes, such as "[a][b|a]".

        `missing` and `not_at_random` are as for `as_dataset`. By default, a Dataset's own hold.
        """
        gaps: dict[str, Any] = {"missing": missing, "not_at_random": not_at_random}
        return self.fit_counts(
            count_families(data, graph, **{key: own for key, own in gaps.items() if own is not None})
        )

    @explains_types
    def fit_counts(self, counts: FamilyCounts) -> _Network:
        """The network for the `counts` of each family."""
        if counts.incomplete is not None and not self.takes_incomplete:
            raise InputError(
                f"The model {self.name} cannot range over the completions of records with missing values. "
                "Pass `missing='em'`, or choose an IDM or a precise model."
            )
        for name, table in zip(counts.dag.names, counts.tables, strict=True):
            check_count_range(table, f"Each count of {name!r}")
        network = self._network(counts)
        network.estimator, network.counts = self, counts
        network.missing = None if counts.gaps is None else counts.gaps.to_dict()
        return network

    @abstractmethod
    def _network(self, counts: FamilyCounts) -> _Network: ...
