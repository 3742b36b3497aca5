"""What each model learns of a chance that is seen through noise (Piatti, Zaffalon, Trojani and Hutter 2009)."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from credalopt.multinomial.checks import checked_share
from credalopt.multinomial.estimate import estimate
from credalopt.plots.curves import Panel
from credalopt.studies.experiments.result import Bench, Findings, mean_of
from credalopt.studies.measures import grouped
from credalopt.studies.rows import Row


def indirect(
    bench: Bench,
    *,
    chance: float = 0.8,
    noise: float = 0.1,
    s: float = 2.0,
    gamma: float = 0.15,
    records: Sequence[int] = (3, 10, 30, 100, 300, 1000),
    repeats: int = 50,
) -> Findings:
    """Intervals from observations that are wrong with some probability: the IDM stays vacuous, and others learn."""
    chance, noise = checked_share(chance, "The chance"), checked_share(noise, "The noise")
    models: dict[str, dict[str, Any]] = {
        "IDM": {"model": "idm", "s": s},
        "bounded IDM": {"model": "bounded-idm", "s": s},
        "IDM cut": {"model": "likelihood", "family": "idm", "s": s, "gamma": gamma},
        "degenerate cut": {"model": "likelihood", "gamma": gamma},
    }
    seen_chance = chance * (1 - noise) + (1 - chance) * noise
    samples = [
        (size, int(np.random.default_rng([bench.seed, size, repeat]).binomial(size, seen_chance)))
        for size in records
        for repeat in range(repeats)
    ]
    runs = [run for own in bench.map(partial(_intervals, models, noise), samples) for run in own]
    rows = [
        {"records": size, "model": model}
        | {column: mean_of(own, column) for column in ("lower", "upper", "width")}
        | {"exact": sum(run["exact"] for run in own), "repeats": len(own)}
        for (size, model), own in grouped(runs, "records", "model").items()
    ]
    panels = [
        Panel.of(rows, "records", column, "model", title, "records", f"mean {column}", log_y=column == "width")
        for column, title in (("lower", "Lower estimate"), ("upper", "Upper estimate"), ("width", "Width"))
    ]
    return Findings(f"A chance of {chance:g}, seen with noise {noise:g}; s = {s:g}, gamma = {gamma:g}", rows, panels)


def _intervals(models: Mapping[str, Mapping[str, Any]], noise: float, sample: tuple[int, int]) -> list[Row]:
    records, seen = sample
    found = {name: estimate([seen, records - seen], noise=noise, **own)["0"] for name, own in models.items()}
    return [
        {"records": records, "model": name, "width": ends.upper - ends.lower, **ends._asdict()}
        for name, ends in found.items()
    ]
