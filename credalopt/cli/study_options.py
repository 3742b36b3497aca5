"""The flags for clusters and figures."""

from typing import Annotated

import typer


def _checked_figure(path: str | None) -> str | None:
    if path is not None:
        from credalopt.plots.canvas import check_figure_path

        check_figure_path(path)
    return path


Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Run on this dask scheduler's workers, not on local cores."),
]
Plot = Annotated[
    str | None,
    typer.Option("--plot", metavar="FILE", callback=_checked_figure, help="Draw the result: .png, .svg or .pdf."),
]
