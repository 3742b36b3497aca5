"""`credalopt solvers`."""

from dataclasses import asdict

from credalopt.cli.options import Json
from credalopt.cli.printing import print_json, print_table

_TAKES = ("integers", "products", "logs", "entropies")
_OFFERS = ("duals", "warm_lp", "start", "time_limit", "progress", "interrupt")


def command(as_json: Json = False) -> None:
    """List the solvers, what each can do, and whether it is usable here."""
    from credalopt_solvers import list_solvers

    solvers = list_solvers()
    if as_json:
        print_json({"solvers": [{**asdict(solver), "usable": solver.usable} for solver in solvers]})
        return
    rows = []
    for solver in solvers:
        if solver.usable and (able := solver.capabilities):
            takes = ", ".join(["linear", *(name for name in _TAKES if getattr(able, name))])
            offers = ", ".join(name.replace("_", " ") for name in _OFFERS if getattr(able, name))
            rows.append([solver.name, solver.version, "global" if able.is_global else "local", takes, offers])
    print_table(["solver", "version", "optimum", "takes", "offers"], rows)
    for solver in solvers:
        if not solver.usable:
            print(f"{solver.name} cannot be used here: {solver.obstacle}.")
