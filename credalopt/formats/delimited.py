"""CSV, TSV and other text with one separator."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from credalopt.data.table import Table, notices
from credalopt.formats.layout import HEAD_ROWS, table_from_sheet
from credalopt.formats.rows import Row
from credalopt.support.errors import InputError

_SEPARATORS = ",;\t|"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def parse_delimited(lines: Iterable[str], *, header: bool, separator: str | None, skip: int = 0) -> Table:
    """`skip` is the number of lines of the file that came before `lines`."""
    lines = iter(lines)
    head: list[str] = []
    for line in lines:
        head.append(line)
        if line.strip():
            head.extend(islice(lines, 2 * HEAD_ROWS))
            break
    separator = _SEPARATOR_NAMES.get(separator, separator) if separator else _separator_of(head)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"The separator must be one character, or 'tab' or 'space', not {separator!r}.")
    return table_from_sheet(_rows(chain(head, lines), separator, skip), header=header)


def _rows(lines: Iterable[str], separator: str, skip: int) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    line = skip
    try:
        for cells in reader:
            start, line = line + 1, reader.line_num + skip
            if line > start and any(separator in cell and "\n" in cell for cell in cells):
                raise InputError(f"line {start}: A quote opens here and takes in the rows below. Close or remove it.")
            yield start, cells
    except csv.Error as error:
        raise InputError(f"line {line + 1}: The row cannot be read ({error}). Look for an open quote.") from None


def _separator_of(head: list[str]) -> str:
    """The separator that splits the most lines into the same number of cells."""
    filled = [line for line in head if line.strip()]
    agreement = {separator: _agreeing_rows(filled, separator) for separator in _SEPARATORS}
    best, second = sorted(agreement, key=agreement.__getitem__, reverse=True)[:2]
    if agreement[best] == 0 and len(filled) > 1 and _agreeing_rows(filled, " ") == len(filled):
        notices.info("Read spaces as separators. If the file has only one column, pass --separator comma.")
        return " "
    if agreement[best] == agreement[second] > 0:
        raise InputError(f"Both {best!r} and {second!r} could separate the columns. Choose one with --separator.")
    return best


def _agreeing_rows(lines: list[str], separator: str) -> int:
    try:
        rows = csv.reader((line.strip(" \n") for line in lines), delimiter=separator, skipinitialspace=True)
        return max(Counter(len(cells) for cells in rows if len(cells) > 1).values(), default=0)
    except csv.Error:
        return 0
