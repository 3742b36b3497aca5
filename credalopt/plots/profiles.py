"""The figure of a solver study."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from credalopt.plots.canvas import add_legend, drawing, line_style, new_figure, plain_numbers
from credalopt.support.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: By method: its ratios to the best time, and its mean gap at each time.
Panel = tuple[Mapping[str, Sequence[float]], Mapping[str, Floats]]


@drawing
def plot_study(panels: Mapping[str, Panel], times: Floats) -> "Figure":
    figure = new_figure(10.5, 3.3 * len(panels))
    figure.set_layout_engine("constrained", wspace=0.05, hspace=0.08)
    grid = figure.subplots(len(panels), 2, squeeze=False)
    for (model, (ratios, gaps)), (profile, closing) in zip(panels.items(), grid, strict=True):
        widest = 2 * max([2.0, *(ratio for own in ratios.values() for ratio in own if np.isfinite(ratio))])
        lines = []
        for place, (method, own) in enumerate(ratios.items()):
            factors = np.unique([1.0, *np.minimum(own, widest), widest])
            shares = np.searchsorted(np.sort(own), factors, "right") / len(own)
            profile.step(factors, shares, where="post", **line_style(place))
            lines += closing.step(times, gaps[method], where="post", **line_style(place))
        profile.set_xscale("log", base=2)
        profile.set(title=f"{model}: performance profile", xlim=(1, widest), ylim=(-0.03, 1.03))
        profile.set(xlabel="time, as a multiple of the fastest method's", ylabel="share of runs solved")
        closing.set(title=f"{model}: gap against time", xscale="log", yscale="log")
        closing.set(xlabel="seconds", ylabel="gap (geometric mean)")
        for axis in (profile.xaxis, closing.xaxis, closing.yaxis):
            plain_numbers(axis)
        add_legend(closing, lines, ratios)
    return figure
