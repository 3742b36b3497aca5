"""A table of records over discrete variables."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from credalopt.data.variables import Variable, as_label
from credalopt.support.arrays import Codes, Floats
from credalopt.support.errors import InputError, unknown_name
from credalopt.support.limits import TABLE_CELLS

if TYPE_CHECKING:
    import pandas as pd

MISSING = -1


@dataclass(frozen=True, eq=False)
class Dataset:
    """`codes[record, column]` is the index of a state, or MISSING. A record counts `weights[record]` times."""

    variables: tuple[Variable, ...]
    codes: Codes
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.codes)

    def __repr__(self) -> str:
        return f"Dataset({len(self)} records of {', '.join(self.names)})"

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.variables)

    def column(self, name: object) -> int:
        label = as_label(name)
        if label not in self.names:
            raise unknown_name("column", label, self.names)
        return self.names.index(label)

    def counts(self, names: Sequence[str]) -> Floats:
        """The contingency table with one axis for each name, over the records that have all of them."""
        columns = [self.column(name) for name in names]
        shape = tuple(self.variables[column].size for column in columns)
        TABLE_CELLS.check(math.prod(shape), f"The table of {', '.join(names)}")
        codes = self.codes[:, columns]
        complete = (codes != MISSING).all(axis=1)
        cells = np.ravel_multi_index(tuple(codes[complete].T), shape) if columns else np.zeros(len(self), dtype=int)
        weights = None if self.weights is None else self.weights[complete]
        return np.bincount(cells, weights, minlength=math.prod(shape)).astype(float).reshape(shape)

    def with_states(self, declared: Iterable[Variable]) -> "Dataset":
        """The same records, with these variables' states as declared and in their order."""
        variables, codes = list(self.variables), self.codes.copy(order="F")
        for variable in declared:
            column = self.column(variable.name)
            recoding = np.full(variables[column].size + 1, MISSING)
            for seen in np.unique(codes[:, column]):
                if seen != MISSING:
                    recoding[seen] = variable.index(variables[column].states[seen])
            variables[column], codes[:, column] = variable, recoding[codes[:, column]]
        return Dataset(tuple(variables), codes, self.weights)

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(
            {
                variable.name: pd.Categorical.from_codes(self.codes[:, column], pd.Index(variable.states))
                for column, variable in enumerate(self.variables)
            }
        )


def as_dataset(data: "Dataset | pd.DataFrame") -> Dataset:
    if isinstance(data, Dataset):
        return data
    columns = [data[name].astype("category").cat for name in data.columns]
    codes = np.array([column.codes for column in columns], dtype=np.int32).T
    if (codes == MISSING).any():
        raise InputError("The data has missing values.")
    return Dataset(
        tuple(Variable(name, tuple(column.categories)) for name, column in zip(data.columns, columns, strict=True)),
        codes,
    )
