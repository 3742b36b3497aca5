"""`credalopt bounds`."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated

from typer import Option

from credalopt.cli.data_options import DataOptions
from credalopt.cli.model_options import ModelOptions
from credalopt.cli.networks import NetworkOptions, Source
from credalopt.cli.option_groups import with_option_groups
from credalopt.cli.options import Jobs, Json, Seed, Solver, TimeLimit
from credalopt.cli.printing import print_json, print_table, progress_line
from credalopt.cli.query_options import Formulation, QueryOptions, RelativeTolerance, Tolerance

if TYPE_CHECKING:
    from credalopt.inference.result import Bounds, Interval


@with_option_groups
def command(
    source: Source,
    query: QueryOptions,
    network_options: NetworkOptions,
    model: ModelOptions,
    reading: DataOptions,
    solver: Solver = "auto",
    formulation: Formulation = "auto",
    time_limit: TimeLimit = 10.0,
    tol: Tolerance = 1e-6,
    rel_tol: RelativeTolerance = 1e-3,
    jobs: Jobs = None,
    seed: Seed = 0,
    witness: Annotated[
        str | None, Option("--witness", metavar="FILE", help="Save the priors and networks that attain the bounds.")
    ] = None,
    json: Json = False,
) -> None:
    """Certified lower and upper bounds on a probability or an expectation."""
    network, deadline = network_options.load(source, model, reading, time_limit, jobs)
    with progress_line() as show:
        result = network.bounds(
            **query.question(network.dag),
            solver=solver,
            formulation=formulation,
            time_limit=deadline,
            tol=tol,
            rel_tol=rel_tol,
            jobs=jobs,
            seed=seed,
            progress=lambda intervals: show(_progress(intervals)),
        )
    if witness is not None:
        from credalopt.formats.witness_json import write_witnesses

        write_witnesses(network, result, witness)
    if json:
        print_json(result.to_dict())
    else:
        _print_bounds(result, tol)


def _progress(intervals: Mapping[str, "Interval"]) -> str:
    name, widest = max(intervals.items(), key=lambda item: item[1].gap)
    return f"{name}: {widest!r}, gap {widest.gap:.1e}"


def _print_bounds(result: "Bounds", tol: float) -> None:
    digits = min(max(6, 1 - math.floor(math.log10(tol))), 12) if 0 < tol < math.inf else 7
    rows = [
        (name, *entry.cells(digits), " / ".join(dict.fromkeys(entry.certified_by.values())))
        for name, entry in result.items()
    ]
    header = (result.target or "", "lower", "attained", "attained", "upper", "exact", "certified by")
    print_table(header, rows, title=f"{result.title}, {result.seconds:.2f} s")
