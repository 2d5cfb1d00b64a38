"""The columns of a price export: which holds what, by its name and by how its figures behave."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np

from riskpath.arrays import Array, Floats
from riskpath.errors import InputError
from riskpath.files.dates import CLOCK, parse_times
from riskpath.files.labels import bare_words, cell_text, words
from riskpath.files.layout import Column, Layout, TableChoice, anywhere
from riskpath.files.numbers import is_number
from riskpath.files.reader import read_table
from riskpath.files.sheets import LARGE
from riskpath.files.table import Table, TableSource

MISSING = frozenset([".", "-", "--", "na", "n/a", "#n/a", "#n/a n/a", "nan", "nd", "null", "none"])
FIGURE = Column("", missing=MISSING, has_decimals=True)

_DAYS, _TIMES = "dates?|datetime|datum|fecha|data", r"day|time|timestamp|unix|month|year|yyyy\w*|period"
_DATE = Column("date", (anywhere(_DAYS), anywhere(_TIMES), "t"), "date")
_SYMBOL = Column("symbol", ("tic(ker)?|perm(no|co)|gvkey|isin|cusip|sedol|ric|code",), "label")
_ASSET = Column("asset", ("(instrument|security|asset)( id)?|fund|stock|company|pair|coin",), "label")
"""Such a column names assets if it holds words. Numbers under it may be the prices."""
_PRICES = "adj(usted)? close|adjusted|close|last|price"
_FIELDS = f"{_PRICES}|open|high|low|volume"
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
_FOOTNOTED = re.compile(r"((adj\w* )?close)\W+(.*adjusted for.*|(\S+ ){3,}\S+\.)", re.IGNORECASE | re.DOTALL)
_SEVERAL = "Portfolios take a file for each asset."


def read_dated(source: TableSource, date_column: str | None, choice: TableChoice) -> Table:
    """A table whose key is the column of dates. With no header, its columns are named 1, 2, 3 and so on."""
    key = _DATE if date_column is None else Column(date_column, kind="date")
    unnamed = date_column is None or date_column.isdecimal()
    layout = Layout(key, LARGE, unnamed, first_table_leads=True, labels=(_SYMBOL,), fields=f"{_DAYS}|(px )?({_FIELDS})")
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
            digits = "{:04}" if clocks.max() <= 2400 else "{:06}"
            texts = [
                f"{day} {':'.join(re.findall('..', digits.format(clock)))}"
                for day, clock in zip(texts, clocks, strict=True)
            ]
    return parse_times(texts, lambda row: table.place(row, table.key), day_first)


def with_plain_names(table: Table) -> Table:
    """The table with any footnotes and tickers, as in LOW.Close, taken out of its columns' names."""
    names = list(map(_without_footnote, table.columns))
    has_bar_letters = _LETTERS.keys() <= set(map(words, names))
    names = [_LETTERS.get(words(name), name) if has_bar_letters or name == "c" else name for name in names]
    # A footnote that alone tells two columns apart is part of the name.
    names = [name if names.count(name) == 1 else whole for name, whole in zip(names, table.columns, strict=True)]
    splits = {} if table.tickers else _tickers_in({each: words(names[each]) for each in table.others()})
    if not splits:
        return replace(table, columns=names)
    tickers, fields = zip(*(splits.get(each, ("", name)) for each, name in enumerate(names)), strict=True)
    return replace(table, columns=list(fields), tickers=[ticker.upper() for ticker in tickers])


def _without_footnote(name: str) -> str:
    return found[1] if (found := _FOOTNOTED.fullmatch(name)) else name


def _tickers_in(names: dict[int, str]) -> dict[int, tuple[str, str]]:
    """The ticker and the field in each name that has both. Words are a ticker if they stand beside a price and another
    field, or if other such words stand beside the same price."""
    found: list[dict[int, tuple[str, str]]] = []
    for pattern in (f"(?P<ticker>.+?) (?P<field>{_FIELDS})", f"(?P<field>{_FIELDS}) (?P<ticker>.+)"):
        matches = {each: split for each, name in names.items() if (split := re.fullmatch(pattern, name))}
        splits = {each: (split["ticker"], split["field"]) for each, split in matches.items()}
        splits = {
            each: split
            for each, split in splits.items()
            if not re.match(r"(adj(usted)?|prev(ious)?|split)\b", split[0])
        }
        priced = [split for split in splits.values() if re.fullmatch(_PRICES, split[1])]
        tickers, fields = Counter(ticker for ticker, _ in splits.values()), Counter(field for _, field in priced)
        shared = {ticker for ticker, _ in priced if tickers[ticker] > 1}
        is_plain_close = any(re.fullmatch(_PRICES, ticker) for ticker in tickers)
        alike = set() if is_plain_close else {ticker for ticker, field in priced if fields[field] > 1}
        found.append({each: split for each, split in splits.items() if split[0] in (shared or alike)})
    return max(found, key=lambda splits: (len(splits), -len({ticker for ticker, _ in splits.values()})))


def named(table: Table, name: str) -> int:
    """A column by its whole heading, by its name apart from its ticker, or by its first words."""
    headings = [words(table.heading(each)).split() for each in range(len(table.columns))]
    wanted = words(_without_footnote(name)).split()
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
        if found and column in _LOOSER[1:]:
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
    if len(numeric) >= 4 and not any(re.search(_FIELDS, words(table.columns[each])) for each in numeric[:4]):
        first, high, low, last = (figures(table, each) for each in numeric[:4])
        inside = np.mean((high >= np.maximum(first, last)) & (low <= np.minimum(first, last))) > 0.99
        if inside and np.nansum(high - low) <= 15 * np.nansum(np.abs(np.diff(last))):
            return table, numeric[3], "bar"
    cause = (
        f"has no column that is plainly the close, among {table.listing()}. It may hold several assets side by side."
    )
    raise InputError(f"{cause} Name one with --column or --returns. {_SEVERAL}", table.name)


def _is_rival(table: Table, other: int, chosen: int) -> bool:
    """Value, T. Rowe Price, or NAV among tickers, may name one asset of several. Another then moves as it does."""
    own, name = table.columns[chosen], table.columns[other]
    are_tickers = all(re.fullmatch("[A-Z.]{1,5}", each) for each in (own, name))
    may_name_an_asset = are_tickers or words(own) == "value" or " " in bare_words(own)
    if not may_name_an_asset or any(each.among([name]) for each in _RANGES) or re.search(_NOT_A_CLOSE, words(name)):
        return False
    prices = np.array([figures(table, each) for each in (other, chosen)])
    if not np.all(prices > 0):
        return False
    moves = np.abs(np.diff(np.log(prices))).mean(axis=1)
    return bool(0.2 * moves[1] <= moves[0] <= 5 * moves[1])


def refuse_long_table(table: Table, times: Array, prices: Floats) -> None:
    """A column of labels names assets if its heading says so, if its labels share dates, or if prices jump with it."""

    def moves(order: Array) -> tuple[Array, Floats]:
        return labels[order][1:] != labels[order][:-1], np.nan_to_num(np.abs(np.diff(np.log(prices[order]))))

    for each in table.others():
        heading, first = [table.columns[each]], cell_text(table.cells[each][0])
        if not _SYMBOL.among(heading) and (table.share_of_numbers(each) or ":" in first or not first):
            continue
        # A pivot table gives a label only on its first row.
        labels = np.array(table.texts(each))
        labels = labels[np.maximum.accumulate(np.arange(len(labels)) * (labels != ""))]
        if np.all(labels == labels[0]):
            continue
        by_time = np.argsort(times, kind="stable")
        (changes, in_time), (breaks, in_label) = moves(by_time), moves(np.lexsort((times, labels)))
        jumps = not breaks.all() and np.median(in_time[changes]) > 2 * in_label[~breaks].max()
        if _SYMBOL.among(heading) or _ASSET.among(heading) or jumps or not np.diff(times[by_time])[changes].all():
            cause = f"holds several assets, such as {labels[0]} and {labels[labels != labels[0]][0]}. {_SEVERAL}"
            raise InputError(cause, f"{table.name}, column {table.heading(each)}")


def figures(table: Table, position: int) -> Floats:
    """NaN for anything but a number, for a column that is only looked at."""
    try:
        return table.numbers(position, FIGURE, blanks=True)
    except InputError:
        cleaned = table.with_cells(position, [text if is_number(text) else "" for text in table.texts(position)])
        return cleaned.numbers(position, FIGURE, blanks=True)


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
