"""Say where in the input an error lies."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from credalopt.support.errors import InputError


@contextmanager
def located(place: str | Callable[[], str]) -> Iterator[None]:
    """Start the message of any InputError with `place`. Pass a function if the place is costly to work out."""
    try:
        yield
    except InputError as error:
        error.args = (f"{place if isinstance(place, str) else place()}: {error}",)
        raise


def excerpt(text: str) -> str:
    """`text` in quotes, cut to a length that suits a message."""
    return repr(text if len(text) <= 60 else text[:57] + "...")
