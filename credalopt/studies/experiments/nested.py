"""The errors of the nested method, against those of one sample size (Masegosa and Moral 2014)."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from credalopt.formats.files import FilePath
from credalopt.multinomial.checks import checked_range
from credalopt.plots.curves import Panel
from credalopt.structure.learn import learn_structure
from credalopt.structure.scores import BDeu
from credalopt.structure.sets.learn import learn_graphs
from credalopt.studies.experiments.result import Bench, Findings, mean_of, standard_error
from credalopt.studies.experiments.samples import EXAMPLE_NETWORK, Sample, short_name, true_network
from credalopt.studies.measures import grouped
from credalopt.studies.rows import Row
from credalopt.support.errors import InputError

_COUNTS = ("missing", "extra", "sure_errors", "possible", "possible_true")
# A large network has vast classes of equally good graphs, and listing them to break a tie would take most of the time.
_TIED_GRAPHS = 1_000

Range = tuple[float, float]


def nested_links(
    bench: Bench,
    *,
    network: Sequence[FilePath] = (EXAMPLE_NETWORK,),
    ranges: Sequence[Range] = ((2, 2), (1, 4), (0.5, 8), (0.25, 16)),
    max_parents: int = 3,
    records: Sequence[int] = (100, 500, 1000, 5000),
    repeats: int = 5,
    time_limit: float = 30.0,
) -> Findings:
    """The nested method's missing, extra and possible links, against one sample size."""
    truths = {short_name(path): true_network(path) for path in network}
    if len(truths) < len(network):
        raise InputError("Two network files have the same name, so their rows could not be told apart. Rename one.")
    tasks = [
        (name, Sample(truth, size, repeat, bench.seed), checked_range(ends))
        for name, truth in truths.items()
        for size in records
        for repeat in range(repeats)
        for ends in ranges
    ]
    runs = bench.map(partial(_link_counts, max_parents, time_limit), tasks)
    rows = []
    for (name, size, label), own in grouped(runs, "network", "records", "ess").items():
        # A search that was cut short has no outer graph, and would seem to leave no link in doubt.
        proved = [run for run in own if run["proved"]]
        rows.append(
            {"network": name, "records": size, "ess": label}
            | {column: mean_of(proved, column) for column in _COUNTS}
            | {"standard_error": standard_error([run["sure_errors"] for run in proved])}
            | {"proved": len(proved), "repeats": len(own), "time_limit": time_limit}
        )
    labelled = [row | {"label": f"ess {row['ess']}"} for row in rows]
    panels = [
        Panel.of(own, "records", column, "label", f"{name}: {column} links", "records", "mean number")
        for name, own in grouped(labelled, "network").items()
        for column in ("missing", "extra", "possible")
    ]
    return Findings(f"Mean numbers of links over the proved repeats; at most {max_parents} parents", rows, panels)


def _link_counts(max_parents: int, time_limit: float, task: tuple[str, Sample, Range]) -> Row:
    name, sample, (low, high) = task
    data = sample.draw()
    limits: dict[str, Any] = {"max_parents": max_parents, "time_limit": time_limit, "jobs": 1}
    status: str
    if low == high:
        best = learn_structure(data, score=BDeu(ess=low), **limits)
        necessary, possible, status = set(map(frozenset, best.graph.edges)), set(), best.status
    else:
        found = learn_graphs(data, "nested", ess=(low, high), max_graphs=_TIED_GRAPHS, **limits)
        necessary, possible = set(map(frozenset, found.necessary)), set(map(frozenset, found.possible))
        status = found.status
    if status == "interrupted":
        raise KeyboardInterrupt
    true = set(map(frozenset, sample.network.graph.edges))
    missing, extra = len(true - necessary - possible), len(necessary - true)
    counts = (missing, extra, missing + extra, len(possible), len(possible & true))
    label = f"{low:g}" if low == high else f"{low:g} to {high:g}"
    place = {"network": name, "records": sample.records, "ess": label, "proved": status == "exact"}
    return place | dict(zip(_COUNTS, counts, strict=True))
