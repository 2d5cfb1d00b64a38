"""The columns of a price export: which holds what, by its name and by how its figures behave."""

import re
from dataclasses import replace

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.files.dates import CLOCK, parse_times
from riskpath.files.labels import cell_text, words
from riskpath.files.layout import Column, Layout, TableChoice, anywhere
from riskpath.files.numbers import is_number
from riskpath.files.reader import read_table
from riskpath.files.sheets import LARGE
from riskpath.files.table import Table, TableSource

MISSING = frozenset([".", "-", "--", "na", "n/a", "#n/a", "#n/a n/a", "nan", "nd", "null", "none"])
FIGURE = Column("", missing=MISSING, has_decimals=True)

_DATE = Column(
    "date",
    (anywhere("date|datetime|datum|fecha|data"), anywhere("day|time|timestamp|unix|month|year|yyyy\\w*|period"), "t"),
    "date",
)
_SYMBOL = Column(
    "symbol", ("tic(ker)?|perm(no|co)|gvkey|isin|cusip|sedol|ric|(asset|instrument|security)( id)?",), "label"
)
_FIELDS = "adj close|adjusted|open|high|low|close|volume"
_NOT_A_CLOSE = r"(\b|adj)(open|high|low|vol|volume|time|date|change|chg|prev|previous|factor|dividends?|rf|cash)\b|%"
_NOT_A_RANGE = r"adj|\b(time|date|interest)\b"
ADJUSTED = Column(
    "adj close",
    (anywhere(r"adj(usted)?(clos\w*|price)?|close ?adj\w*|tot(al)? return (index|price)"),),
    unless=_NOT_A_CLOSE,
)
_CLOSE = Column(
    "close",
    (anywhere(r"clos(e|ing)|schluss\w*|cl[oô]ture|cierre|chiusura|fechamento|slot\w*|zamkni\w+"),),
    unless=f"adj|{_NOT_A_CLOSE}",
)
_LOOSER = [
    Column("prices", (anywhere(names),), unless=_NOT_A_CLOSE)
    for names in ("last|settle|zuletzt|letzter|dernier|[uú]ltimo|laatste", "price|nav|kurs|precio", "value|index|level")
]
_RETURNS = Column(
    "returns",
    (anywhere("returns?|ret|mkt|mktrf|exret"),),
    unless=r"^(r ?f|rfree|risk ?free|cash|t ?bills?)\b|\b(change|vol)\b",
)
_RANGES = [
    Column(name, (anywhere(f"{name}|{others}"),), unless=_NOT_A_RANGE)
    for name, others in (
        ("open", r"er[oö]ffn\w*|ouv\w*|apertura|abertura"),
        ("high", "hoch|haut|m[aá]ximo|massimo"),
        ("low", "tief|bas|m[ií]nimo"),
    )
]
_LETTERS = {"o": "open", "h": "high", "l": "low", "c": "close"}
_WORDS_OF_A_FOOTNOTE = 5
_SEVERAL = "Portfolios take a file for each asset."


def read_dated(source: TableSource, date_column: str | None, choice: TableChoice) -> Table:
    """A table whose key is the column of dates. With no header, its columns are named 1, 2, 3 and so on."""
    key = _DATE if date_column is None else Column(date_column, kind="date")
    unnamed = date_column is None or date_column.isdigit()
    layout = Layout(key, LARGE, unnamed, first_table_leads=True, labels=(_SYMBOL,), fields=f"date|{_FIELDS}")
    return read_table(source, layout, choice)


def times_of(table: Table, day_first: bool | None) -> Array:
    """From the key column, with any month, day or clock that stands in columns of its own."""
    texts, name = table.texts(table.key), words(table.columns[table.key])
    parts = [table.matches(Column(part)) for part in ("month", "day")]
    if name == "year" and parts[0]:
        texts = ["-".join(row) for row in zip(texts, *(table.texts(each[0]) for each in parts if each), strict=True)]
    elif name == "yyyyq":
        texts = [f"{text[:4]}Q{text[4:].lstrip('qQ')}" for text in texts]
    for beside in {table.key - 1, table.key + 1} & set(table.others()):
        first = cell_text(table.cells[beside][0])
        if ":" not in texts[0] and CLOCK.fullmatch(first):
            texts = list(map("{} {}".format, texts, table.texts(beside)))
        elif ":" not in texts[0] and words(table.columns[beside]) == "time" and re.fullmatch(r"\d{1,6}", first):
            clocks = table.numbers(beside).astype(int)
            texts = list(
                map("{} {}:{:02}:{:02}".format, texts, *_clock_parts(clocks * (100 if clocks.max() <= 2400 else 1)))
            )
    return parse_times(texts, lambda row: table.place(row, table.key), day_first)


def _clock_parts(clocks: Array) -> list[list[int]]:
    return np.array([clocks // 10_000, clocks // 100 % 100, clocks % 100]).tolist()


def with_plain_names(table: Table) -> Table:
    """The table with any footnotes and tickers, as in LOW.Close, taken out of its columns' names."""
    names, values = list(table.columns), table.others()
    has_bar_letters = _LETTERS.keys() <= set(map(words, names))
    for each in values:
        name = words(names[each])
        if (field := re.match(rf"({_FIELDS})( \S+){{{_WORDS_OF_A_FOOTNOTE - 1},}}", name)) is not None:
            names[each] = " ".join(re.findall(r"[^\W_]+", names[each])[: len(field[1].split())])
        elif name in _LETTERS and (has_bar_letters or names[each] == "c"):
            names[each] = _LETTERS[name]
    splits = []
    for pattern in (
        rf"(?P<ticker>(?!adj|prev).+?) (?P<field>{_FIELDS})",
        rf"(?P<field>{_FIELDS}) (?P<ticker>(?!adj).+)",
    ):
        found = {each: split for each in values if (split := re.fullmatch(pattern, words(names[each])))}
        if 2 * len(found) > len(values) and not table.tickers:
            splits.append(found)
    if not splits:
        return replace(table, columns=names)
    best = min(splits, key=lambda found: (-len(found), len({split["ticker"] for split in found.values()})))
    tickers = [best[each]["ticker"].upper() if each in best else "" for each in range(len(names))]
    return replace(
        table,
        columns=[best[each]["field"] if each in best else name for each, name in enumerate(names)],
        tickers=tickers,
    )


def named(table: Table, name: str) -> int:
    """A column by its whole heading, by its name apart from its ticker, or by its first words."""
    headings = [words(table.heading(each)).split() for each in range(len(table.columns))]
    wanted = words(name).split()
    tests = (lambda own: sorted(own) == sorted(wanted), lambda own: own[: len(wanted)] == wanted)
    found = [
        table.matches(Column(name)),
        *([each for each in table.others() if test(headings[each])] for test in tests),
    ]
    return next((each[0] for each in found if len(each) == 1), None) or table.require(name)


def choose_column(table: Table, name: str | None) -> tuple[Table, int, str]:
    """The traded asset's own table and column, which is `adjusted`, `close`, `returns` or `bar`: the last of four
    unnamed prices. `name` is the user's, for a column or a ticker."""
    tickers = list(dict.fromkeys(filter(None, table.tickers)))
    ticker = next((each for each in tickers if words(each) == words(name or "")), None)
    position = None if name is None or ticker else named(table, name)
    ticker = ticker or (table.tickers[position] if table.tickers and position is not None else None)
    if len(tickers) > 1 and ticker is None:
        raise InputError(
            f"holds several assets side by side, such as {tickers[0]} and {tickers[1]}. "
            f"Name one with --column. {_SEVERAL}",
            table.name,
        )
    if ticker:
        table = replace(
            table,
            columns=[
                each if own in (ticker, "") else "" for each, own in zip(table.columns, table.tickers, strict=True)
            ],
        )
    if position is not None:
        return table, position, "adjusted" if ADJUSTED.among([table.columns[position]]) else "close"

    # A column that counts rows before the dates is an index.
    numeric = [each for each in table.others() if table.share_of_numbers(each) and (table.columns[each] or not ticker)]
    numeric = [each for each in numeric if each > table.key or np.any(np.abs(np.diff(figures(table, each))) != 1)]
    for column in (ADJUSTED, _CLOSE, *_LOOSER, _RETURNS):
        found = [each for each in table.matches(column) if each in numeric]
        if found and column in _LOOSER:
            found += [each for each in numeric if each not in found and _is_rival(table, each, found[0])]
        what, option = ("returns", "--returns") if column is _RETURNS else ("prices", "--column")
        if len(found) > 1:
            raise InputError(
                f"has several columns of {what}: {table.listing(found)}. Name one with {option}.", table.name
            )
        if found:
            return table, found[0], "adjusted" if column is ADJUSTED else "returns" if column is _RETURNS else "close"
    if len(numeric) == 1 and not re.search(r"\b(volume|change|chg)\b|%", words(table.columns[numeric[0]])):
        return table, numeric[0], "close"
    if len(numeric) >= 4:
        first, high, low, last = (figures(table, each) for each in numeric[:4])
        inside = np.mean((high >= np.maximum(first, last)) & (low <= np.minimum(first, last))) > 0.99
        if inside and np.nansum(high - low) <= 15 * np.nansum(np.abs(np.diff(last))):
            return table, numeric[3], "bar"
    cause = (
        f"has no column that is plainly the close, among {table.listing()}. It may hold several assets side by side."
    )
    raise InputError(f"{cause} Name one with --column or --returns. {_SEVERAL}", table.name)


def _is_rival(table: Table, other: int, chosen: int) -> bool:
    """Beside other funds, Value is one of them; and beside other tickers, so is NAV."""
    pair = [table.columns[each] for each in (other, chosen)]
    are_tickers = all(re.fullmatch("[A-Z.]{1,5}", name) for name in pair) and not re.search(
        _NOT_A_CLOSE, words(pair[0])
    )
    if not (are_tickers or "value" in words(pair[1]).split()) or any(each.among(pair[:1]) for each in _RANGES):
        return False
    prices = np.array([figures(table, each) for each in (other, chosen)])
    if not np.all(prices > 0):
        return False
    moves = np.abs(np.diff(np.log(prices))).mean(axis=1)
    return bool(0.2 * moves[1] <= moves[0] <= 5 * moves[1] and 0.02 < np.median(prices[0] / prices[1]) < 50)


def refuse_long_table(table: Table, times: Array, prices: Floats | None) -> None:
    """A column of labels names assets if its heading says so, if its labels share dates, or if prices jump with it."""
    for each in table.others():
        is_symbol = bool(_SYMBOL.among([table.columns[each]]))
        if not is_symbol and (table.share_of_numbers(each) or ":" in cell_text(table.cells[each][0])):
            continue
        labels = np.array(table.texts(each))
        distinct = list(dict.fromkeys(labels.tolist()))
        if len(distinct) < 2 or ("" in distinct and not is_symbol):
            continue
        order = np.argsort(times, kind="stable")
        changes = labels[order][1:] != labels[order][:-1]
        moves = np.zeros(len(changes)) if prices is None else np.nan_to_num(np.abs(np.diff(np.log(prices[order]))))
        jumps = not changes.all() and np.median(moves[changes]) > 2 * moves[~changes].max()
        if is_symbol or jumps or np.any(changes & (times[order][1:] == times[order][:-1])):
            place = f"{table.name}, column {table.heading(each)}"
            raise InputError(f"holds several assets, such as {distinct[0]} and {distinct[1]}. {_SEVERAL}", place)


def figures(table: Table, position: int) -> Floats:
    """NaN for anything but a number, for a column that is only looked at."""
    try:
        return table.numbers(position, FIGURE, blanks=True)
    except InputError:
        cells = list(table.cells)
        cells[position] = [text if is_number(text) else "" for text in table.texts(position)]
        return replace(table, cells=cells).numbers(position, FIGURE, blanks=True)


def quoted_column(table: Table) -> int | None:
    """The close before adjustment."""
    found = table.matches(_CLOSE)
    return found[0] if len(found) == 1 else None


def ranges_of(table: Table, position: int, kind: str, rows: Array) -> Floats | None:
    """Opens, highs and lows, scaled as the close is. None unless they fit the closes."""
    last = quoted_column(table) if kind == "adjusted" else position
    chosen = [[each] for each in range(position - 3, position)] if kind == "bar" else list(map(table.matches, _RANGES))
    if kind == "returns" or last is None or any(len(each) != 1 for each in chosen):
        return None
    first, high, low, close, traded = (figures(table, each[0])[rows] for each in (*chosen, [last], [position]))
    fits = (low > 0) & (first > 0) & (high >= close * 0.999) & (low <= close * 1.001)
    if fits.mean() < 0.9:
        return None
    # A bar whose range is missing or wrong is taken as its close alone.
    ranges = np.where(fits, np.array([first, high, low]) * (traded / np.where(fits, close, 1)), traded)
    return np.array([ranges[0], np.maximum(ranges.max(axis=0), traded), np.minimum(ranges.min(axis=0), traded)])
