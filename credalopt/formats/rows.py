"""Turn rows of cells into columns of codes. Every reader of data files ends here."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count

import numpy as np

from credalopt.data.table import Column, Table
from credalopt.data.variables import VARIABLES
from credalopt.support.errors import InputError
from credalopt.support.limits import Limit

DATA_CELLS = Limit("DATA_CELLS", 100_000_000, "cells of data")

# The line on which a row starts, and its cells.
Row = tuple[int, list[str]]


def table_from_rows(names: Sequence[str], rows: Iterable[Row], *, unit: str = "line") -> Table:
    """Each row must have one cell for each name. Spaces around a cell are no part of its label."""
    width = len(names)
    VARIABLES.check(width, "The table")
    most_records = DATA_CELLS.value // max(width, 1)
    numbering: defaultdict[str, int] = defaultdict(count().__next__)
    number_of = numbering.__getitem__
    cells, lines = array("i"), array("i")
    for line, row in rows:
        if len(row) != width:
            raise InputError(
                f"{unit} {line}: The row has {len(row)} {'cell' if len(row) == 1 else 'cells'}, but the table has "
                f"{width} columns. Mend or remove the row, and quote any label that holds the separator."
            )
        cells.fromlist(list(map(number_of, row)))
        lines.append(line)
        if len(lines) > most_records:
            DATA_CELLS.check(len(cells), "The start alone of the table", "Count equal records and use --weights")
    if not cells:
        raise InputError("The file has no records.")
    texts = list(numbering)
    numbers = np.asfortranarray(np.frombuffer(cells, dtype=np.intc).reshape(-1, width))
    del cells
    columns = []
    for name, codes in zip(names, numbers.T, strict=True):
        seen = np.unique(codes)
        codes[:] = np.searchsorted(seen, codes)
        labels = tuple(texts[number] for number in seen)
        columns.append(Column(name, labels, codes).relabelled([label.strip() for label in labels]))
    return Table(tuple(columns), lambda record: f"{unit} {lines[record]}")
