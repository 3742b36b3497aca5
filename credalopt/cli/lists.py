"""Split the lists that flags take."""

import csv


def split_list(*texts: str) -> list[str]:
    """The items in lists such as `a,b`. As in CSV, quotes keep an item with a comma whole."""
    rows = csv.reader((line for text in texts for line in text.splitlines()), skipinitialspace=True)
    return [item.strip() for row in rows for item in row if item.strip()]
