"""How the sexes are spelt, and which of them a table's title is about."""

import re
from typing import Any

SEX_SPELLINGS = {
    "male": ("m", "male", "males", "man", "men"),
    "female": ("f", "female", "females", "woman", "women"),
}

_WORD = re.compile(r"[^\W\d_]+")
_MIXED = re.compile(r"blend|unisex", re.IGNORECASE)


def spell_sex(text: Any) -> Any:
    """`male` or `female` for any spelling of them. Anything else is returned as it is."""
    word = str(text).strip().lower()
    return next((sex for sex, spellings in SEX_SPELLINGS.items() if word in spellings), text)


def sex_named_in(*titles: str) -> str | None:
    """Find the one sex that a table is for.

    Parameters
    ----------
    titles
        Texts about the table, the most telling first. The first to mention a sex decides.

    Returns
    -------
    `male` or `female`, or None for a table of both sexes or of neither.
    """
    for title in titles:
        # A lone letter is as often a table's serial letter, as in "Table F".
        words = [word for word in _WORD.findall(title) if len(word) > 1]
        named = {spell_sex(word) for word in words} & SEX_SPELLINGS.keys()
        if len(named) > 1 or _MIXED.search(title):
            return None
        if named:
            return named.pop()
    return None
