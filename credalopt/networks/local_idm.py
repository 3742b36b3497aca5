"""The imprecise Dirichlet model (Walley 1996), applied to each row on its own."""

import math
from dataclasses import dataclass
from typing import ClassVar

from credalopt.networks.counts import FamilyCounts
from credalopt.networks.estimator import Estimator
from credalopt.networks.rows import LinearVacuous
from credalopt.networks.separate import SeparateNetwork
from credalopt.support.errors import InputError


@dataclass(frozen=True)
class LocalIDM(Estimator[SeparateNetwork]):
    """Each row has its own prior of weight `s`, so a cell lies in `[N_ijk, N_ijk + s] / (N_ij + s)`."""

    name: ClassVar[str] = "local-idm"
    s: float = 2.0

    def __post_init__(self) -> None:
        if not 0 < self.s < math.inf:
            raise InputError(f"The equivalent sample size s must be a number above 0, not {self.s}.")

    def _network(self, counts: FamilyCounts) -> SeparateNetwork:
        lower = [table / (table.sum(axis=-1, keepdims=True) + self.s) for table in counts.tables]
        return SeparateNetwork(counts.dag, [LinearVacuous(table) for table in lower])
