"""Which column of a price export holds what, by its name and by how its figures behave."""

import re
from dataclasses import replace

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.files.numbers import is_number
from riskpath.files.table import Table, words

_MISSING = frozenset(["", ".", "-", "--", "na", "n/a", "#n/a", "#n/a n/a", "nan", "nd", "null", "none"])
_NOT_A_CLOSE = r"(\b|adj)(open|high|low|vol|volume|time|date|change|chg|prev|previous|factor|dividends?)\b|%"
ADJUSTED = r"\badj(usted)?(\b|clos|price)|\bclose ?adj|\btot(al)? return (index|price)"
_CLOSE = r"\b(clos(e|ing)|schluss\w*|cl[oô]ture|cierre|chiusura|fechamento|slot\w*|zamkni\w+)\b|^c$"
_LAST = r"\b(last|settle|zuletzt|letzter|dernier|[uú]ltimo|laatste)\b"
_PRICE, _VAGUE = r"\b(price|nav|kurs|precio)\b", r"\b(value|index|level)\b"
_RETURNS = r"\b(returns?|ret|mkt|mktrf|exret)\b"
_YEARLY = r"annual|annuali[sz]ed|ann|yearly|yield|pa|p a"
_CASH_DETAIL = (
    rf"({_YEARLY}|rate|returns?|ret|r|log|ln|pct|percent|%|daily|weekly|monthly|quarterly|usd?|"
    r"(\d+ ?|one |three )(m|mo|months?|w|weeks?|d|days?))"
)
_CASH = rf"^({_CASH_DETAIL} )*(r ?f|rfr|r ?free|risk ?free|riskless|(t ?|treasury )?bills?|cash)( ?{_CASH_DETAIL})*$"
_EXCESS = (
    r"\b(excess|exc?|xs|exret|mktrf)\b|^(?!r )\w.* (rf|rfree)\b|"
    # Long-short factors cost nothing to hold, so their returns are above cash already.
    r"^(smb|hml|rmw|cma|mom|umd|wml|bab|qmj|[sl]t rev)$"
)
_RANGES = (
    r"\b(open|er[oö]ffn\w*|ouv\w*|apertura|abertura)\b|^o$",
    r"\b(high|hoch|haut|m[aá]ximo|massimo)\b|^h$",
    r"\b(low|tief|bas|m[ií]nimo)\b|^l$",
)
MOST_SIGN_CHANGES = 0.25
"""As a share of the bars, in a column of cash."""


def choose_column(table: Table) -> tuple[int, str]:
    """The column to trade, and whether it is `adjusted`, `close`, `bar` (the last of four unnamed prices) or
    `returns`."""
    numeric = [each for each in table.find("") if any(map(is_number, table.cells[each][:: max(len(table) // 50, 1)]))]
    numeric = [each for each in numeric if each > table.key or np.any(np.abs(np.diff(figures(table, each, True))) != 1)]
    usable = [each for each in numeric if each not in table.find(f"{_NOT_A_CLOSE}|{_CASH}")]
    for pattern in (ADJUSTED, _CLOSE, _LAST, _PRICE, _VAGUE, _RETURNS):
        found = [each for each in table.find(pattern) if each in usable]
        kind = {ADJUSTED: "adjusted", _RETURNS: "returns"}.get(pattern, "close")
        if found and pattern == _VAGUE and found[0] in table.find("value"):
            # Beside other prices, a column called Value is one fund among several.
            found += [
                each
                for each in usable
                if each not in found and _moves_like(figures(table, each, True), figures(table, found[0]))
            ]
        if len(found) > 1:
            what, option = ("returns", "--returns") if kind == "returns" else ("prices", "--column")
            raise InputError(
                f"has several columns of {what}: {table.listing(found)}. Name one with {option}.", table.name
            )
        if found:
            return found[0], kind
    if len(numeric) == 1 and not re.search(r"\b(vol|volume|change|chg)\b|%", words(table.columns[numeric[0]])):
        return numeric[0], "close"
    if len(numeric) >= 4:
        first, high, low, last = (figures(table, each, True) for each in numeric[:4])
        inside = np.mean((high >= np.maximum(first, last)) & (low <= np.minimum(first, last))) > 0.99
        if inside and np.nansum(high - low) <= 15 * np.nansum(np.abs(np.diff(last))):
            return numeric[3], "bar"
    raise InputError(
        f"has no column that is plainly the close, among {table.listing()}. Name one with --column or --returns.",
        table.name,
    )


def cash_column(table: Table, traded: int) -> int | None:
    """The column whose name says that it is cash's return, if there is one."""
    found = [each for each in table.find(_CASH) if each != traded and _behaves_as_cash(figures(table, each, True))]
    # A file may give a yearly rate beside each bar's return.
    found = [each for each in found if not is_yearly(table, each)] or found
    if len(found) > 1:
        raise InputError(f"has several columns of cash: {table.listing(found)}. Name one with --cash.", table.name)
    return found[0] if found else None


def is_yearly(table: Table, column: int) -> bool:
    """Whether a column's name says that it holds a yearly rate."""
    return column in table.find(rf"\b({_YEARLY})\b")


def is_excess(table: Table, column: int) -> bool:
    """Whether a column's name says that its returns are above cash."""
    return column in table.find(_EXCESS)


def _behaves_as_cash(values: Floats) -> bool:
    """RF is also a share's ticker. A share's return keeps changing sign, and cash's does not."""
    known = values[~np.isnan(values)]
    sign_changes = int(np.count_nonzero(known[1:] * known[:-1] < 0))
    return len(known) > 0 and sign_changes <= MOST_SIGN_CHANGES * len(known)


def _moves_like(other: Floats, prices: Floats) -> bool:
    if not np.all((other > 0) & (prices > 0)):
        return False
    moves = [np.abs(np.diff(np.log(each))).mean() for each in (other, prices)]
    return bool(0.2 * moves[1] <= moves[0] <= 5 * moves[1] and 0.02 < np.median(other / prices) < 50)


def named(table: Table, name: str, prices: bool = False) -> int:
    """In full, or by its first words where a header has several rows. For `prices`, a ticker names its close."""
    wanted = re.escape(words(name))
    closes = (
        [each for each in table.find(kind) if each in table.find(rf"\b{wanted}\b")]
        for kind in (ADJUSTED, _CLOSE)
        if prices
    )
    found = [each[0] for each in (table.find(f"^{wanted}$"), table.find(rf"^{wanted}\b"), *closes) if len(each) == 1]
    return found[0] if found else table.named(name)


def figures(table: Table, column: int, lenient: bool = False) -> Floats:
    """NaN where the export marks a figure as missing, or if `lenient`, for anything but a number."""
    cells = table.cells[column]
    if not isinstance(cells, np.ndarray):
        cells = ["" if isinstance(cell, str) and cell.strip().lower() in _MISSING else cell for cell in cells]
    try:
        return replace(table, cells=[*table.cells[:column], cells, *table.cells[column + 1 :]]).numbers(
            column, blanks=True
        )
    except InputError:
        if not lenient:
            raise
    cells = [cell if is_number(cell) else "" for cell in cells]
    return figures(replace(table, cells=[*table.cells[:column], cells, *table.cells[column + 1 :]]), column)


def returns_in(table: Table, column: int, percent: bool | None) -> tuple[Floats, bool]:
    """Simple returns as fractions, and whether they were in percent. Unless that is stated, their size tells."""
    values, name, place = (
        figures(table, column),
        words(table.columns[column]),
        f"{table.name}, column {table.columns[column]}",
    )
    values[np.isin(values, (-99.99, -999))] = np.nan
    known = values[~np.isnan(values)]
    if not len(known):
        raise InputError("has no figures.", place)
    if any("%" in text for text in table.texts(column)[:100]):
        percent = True
    else:
        if percent is None and re.search(r"%|\b(pct|percent)\b", name):
            percent = True
        elif percent is None:
            typical = np.median(np.abs(known))
            if 0.08 < typical < 0.25 and known.min() > -1:
                raise InputError("could be fractions or percent. Say which with --percent or --no-percent.", place)
            percent = bool(typical > 0.08 or known.min() <= -1)
        values /= 100 if percent else 1
    return np.expm1(values.clip(max=50)) if re.search(r"\b(log|ln)", name) else values, percent


def refuse_levels(table: Table, column: int, returns: Floats) -> None:
    """A level or a running total is close to its last value, and one bar's return is not."""
    if re.search(r"\b(cum\w*|ytd)\b", words(table.columns[column])) or (
        len(returns) > 15 and np.diff(returns).std() < 0.5 * returns.std()
    ):
        raise InputError(
            "looks like a level or a running total, and not like each bar's return. If it is a price, name it with "
            "--column.",
            f"{table.name}, column {table.columns[column]}",
        )


def quoted_column(table: Table) -> int | None:
    found = [each for each in table.find(_CLOSE) if each not in table.find(f"adj|{_NOT_A_CLOSE}")]
    return found[0] if len(found) == 1 else None


def ranges_of(table: Table, column: int, kind: str, rows: Array) -> Floats | None:
    """Opens, highs and lows, scaled as the close is. None unless they fit the closes."""
    last = quoted_column(table) if kind == "adjusted" else column
    chosen = [
        [each for each in table.find(pattern) if each not in table.find(r"adj|\b(time|date|interest)\b")]
        for pattern in _RANGES
    ]
    chosen = [[each] for each in range(column - 3, column)] if kind == "bar" else chosen
    if kind == "returns" or last is None or any(len(each) != 1 for each in chosen):
        return None
    first, high, low, close = (figures(table, each[0], True)[rows] for each in (*chosen, [last]))
    fits = (low > 0) & (first > 0) & (high >= close * 0.999) & (low <= close * 1.001)
    if fits.mean() < 0.9:
        return None
    # A bar whose range is missing or wrong is taken as its close alone.
    shares = np.where(fits, np.array([first, high, low]) / np.where(fits, close, 1), 1)
    return figures(table, column)[rows] * np.array(
        [shares[0], np.maximum(shares.max(axis=0), 1), np.minimum(shares.min(axis=0), 1)]
    )
