"""What riskpath raises and warns about input."""

import difflib
import math
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Input that cannot be used. The message names the place, the cause and, where there is one, the cure."""

    def __init__(self, cause: str, place: str = "") -> None:
        super().__init__(f"{place}: {cause}" if place else cause)
        self.cause = cause
        self.place = place

    def __reduce__(self) -> tuple[type, tuple[str, str]]:
        return type(self), (self.cause, self.place)


class NotFinite(InputError):
    """A result holds NaN or infinity, and so is withheld."""

    @classmethod
    def of(cls, figure: float, place: str) -> "NotFinite":
        """The error for a `figure` that was found at `place`."""
        kind = "is not a number" if math.isnan(figure) else "is infinite"
        cure = "Look for an extreme rate, volatility or amount in the inputs; if there is none, please report this."
        return cls(f"{kind}, so no result is given. {cure}", place)


class InputWarning(UserWarning):
    """Input that was used, with something about it that its owner should know."""


def warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=3)


class MissingExtra(ModuleNotFoundError):
    """An optional part of riskpath is not installed."""


@contextmanager
def needing(extra: str, feature: str) -> Iterator[None]:
    """Around the imports of an optional part, so that a missing one names its install command."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtra(f"{feature} needs {error.name}. Install it with: pip install 'riskpath[{extra}]'") from None


def closest(word: str, choices: Iterable[str], likeness: float = 0.7) -> str | None:
    """The choice that `word` is most likely a misspelling of."""
    matches = difflib.get_close_matches(word, sorted(choices), n=1, cutoff=likeness)
    return matches[0] if matches else None
