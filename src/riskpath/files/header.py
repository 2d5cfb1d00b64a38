"""Finds where a table's data starts among a sheet's first rows, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from riskpath.files.dates import is_time
from riskpath.files.labels import cell_text, words
from riskpath.files.layout import Layout
from riskpath.files.numbers import is_number
from riskpath.files.sheets import Row

_FIGURE = re.compile(r"(?![#*]|\D*[^\W\d]{4}).*\d")
"""A number, however odd, such as 110+; but not a note that mentions one."""
_TITLES_AHEAD = 3
_TICKER_LABELS = ("ticker", "symbol", "symbols")


class Header(NamedTuple):
    top: int
    start: int
    """The positions of its first row, and of the first row of data, among the rows searched."""
    key: int
    names: list[str]
    tickers: list[str]
    """Each column's, or nothing."""


def is_key(text: str, layout: Layout) -> bool:
    """Whether a cell could be in the key column of a row of data."""
    if layout.key.kind == "label":
        return bool(text)
    return (layout.key.kind == "number" and bool(_FIGURE.match(text))) or is_time(text)


def holds_figures(row: Row) -> bool:
    return any(text and (is_number(text) or is_time(text)) for text in map(cell_text, row.cells))


def find_header(rows: Sequence[Row], layout: Layout, known_rows: int | None = None) -> Header | None:
    """The header is the last row to name the key before a row that has one. `known_rows` are surely part of it."""
    named: int | None = None
    keys: list[int] = []
    for position, row in enumerate(rows):
        if position >= (known_rows or 0) and not _is_above_data(row, keys[0] if keys else 0, layout):
            key = next((each for each in keys if is_key(row.text(each), layout)), None)
            key = _unnamed_key(row, layout) if key is None and layout.unnamed_key else key
            if key is not None and not _is_title(rows, position, key, key in keys):
                return _header(rows, named if key in keys else None, position, key, layout, known_rows or 0)
        if named is not None and layout.unnamed_key and _filled(row) > _filled(rows[named]) and not holds_figures(row):
            named, keys = None, []  # That was a title which happened to speak of dates.
        is_lower_layer = keys and not row.text(keys[0]) and row.number == rows[position - 1].number + 1
        if not is_lower_layer and not _is_tickers(row, layout) and (found := _keys_named(row, layout)):
            named, keys = position, found
    return None


def _keys_named(row: Row, layout: Layout) -> list[int]:
    """A lone word is a title, except under a row of tickers."""
    others = (*layout.details, *layout.labels) if layout.key.kind == "label" else ()
    if (_filled(row) < 2 and not layout.fields) or (others and not any(each.among(row.cells) for each in others)):
        return []
    return layout.key.among(row.cells)


def _unnamed_key(row: Row, layout: Layout) -> int | None:
    """A volume or a price can look like a time stamp or a year, but not in the first column."""
    texts = list(map(cell_text, row.cells))
    if layout.key.name.isdecimal():
        candidates = [int(layout.key.name) - 1]
    else:
        candidates = [position for position, text in enumerate(texts) if not position or not is_number(text)]
    key = next((each for each in candidates if is_key(row.text(each), layout)), None)
    has_figure = any(is_number(text) for position, text in enumerate(texts) if position != key)
    return key if has_figure or (key == 0 and _filled(row) > 1 and not is_number(texts[0])) else None


def _is_title(rows: Sequence[Row], position: int, key: int, is_named: bool) -> bool:
    """A line such as "From, 2020, 2024" is a title if a new header soon follows it."""
    row, seen = rows[position], [each.cells for each in rows[:position]]
    if is_named and (any(map(is_number, map(cell_text, row.cells))) or not holds_figures(row)):
        return False
    ahead = [each for each in rows[position + 1 : position + 1 + _TITLES_AHEAD] if each.cells not in seen]
    return any(_filled(each) >= max(_filled(row), 2) and not holds_figures(each) for each in ahead)


def _is_above_data(row: Row, key: int, layout: Layout) -> bool:
    """Whether it belongs to the header even if it holds numbers."""
    return _is_parameter(row, key, layout) or _is_tickers(row, layout)


def _is_parameter(row: Row, key: int, layout: Layout) -> bool:
    return bool(layout.parameters and re.fullmatch(layout.parameters, words(row.text(key))))


def _is_tickers(row: Row, layout: Layout) -> bool:
    """Such a row repeats one ticker, or says what it is. A header may start with Ticker too, but it names the key."""
    others = [text for text in map(cell_text, row.cells[1:]) if text]
    if words(row.text(0)) in _TICKER_LABELS:
        return bool(layout.fields) and (len(set(others)) == 1 or not layout.key.among(others))
    return bool(layout.fields) and not row.text(0) and len(others) > 1 and len(set(others)) == 1


def _header(rows: Sequence[Row], named: int | None, found: int, key: int, layout: Layout, known_rows: int) -> Header:
    start = _first_data(rows, named, found, key, layout, known_rows)
    top, data = start if named is None else named, rows[found]
    layers = list(rows[top:start])
    if any(_is_parameter(row, key, layout) for row in layers):
        layers = layers[:1]
    width = max((len(row.cells) for row in layers), default=len(data.cells))
    names, tickers = _names(layers, width, key, layout)

    # Rows above belong to it for as long as they tell apart columns that have no name, or share one.
    while top and (not layers or rows[top - 1].number == rows[top].number - 1):
        counts, above = Counter(names), rows[top - 1]
        unclear = [each for each in range(1, width) if data.text(each) and (counts[names[each]] > 1 or not names[each])]
        if sum(bool(above.text(each)) for each in unclear) < (1 if layers else max(len(unclear) // 2, 1)):
            break
        width, top, layers = max(width * bool(layers), len(above.cells)), top - 1, [above, *layers]
        clear = {each: name for each, name in enumerate(names) if name and counts[name] == 1}
        names, tickers = _names(layers, width, key, layout)
        names = names if tickers else [clear.get(each, name) for each, name in enumerate(names)]
    return Header(top, start, key, names if layers else [str(each + 1) for each in range(width)], tickers)


def _first_data(rows: Sequence[Row], named: int | None, found: int, key: int, layout: Layout, known_rows: int) -> int:
    """A row of figures whose key is faulty must be refused as data, and not pass for part of the header."""
    start = found
    for position in reversed(range(max(known_rows, 0 if named is None else named + 1), found)):
        row = rows[position]
        has_numbers = any(map(is_number, map(cell_text, row.cells))) and not _is_above_data(row, key, layout)
        # With no header named, only a row like the first good one is data. At the very top, a blank key is a header's.
        is_alike = len(row.cells) == len(rows[found].cells) and re.search(
            r"\d|^$" if position else r"\d", row.text(key)
        )
        if named is None and not (has_numbers and is_alike):
            break
        has_labels = layout.key.kind == "label" and any(cell_text(cell).strip("-") for cell in row.cells)
        start = position if has_numbers or has_labels else start
    return start


def _names(layers: list[Row], width: int, key: int, layout: Layout) -> tuple[list[str], list[str]]:
    """Join a header of several rows, less any row of tickers, which is given apart."""
    grid = [[row.text(each) for each in range(width)] for row in layers] or [[""] * width]
    # A group's name, such as Male, runs on over the blanks to its right where the names under it repeat.
    counts = Counter(grid[-1])
    for texts in grid[:-1]:
        for each in range(1, width):
            if not texts[each] and each - 1 != key and grid[-1][each] and counts[grid[-1][each]] > 1:
                texts[each] = texts[each - 1]
    tickers: list[str] = []
    if layout.fields and len(grid) > 1 and (found := _ticker_layer(grid, key, layout)) is not None:
        tickers = ["" if each == key else text for each, text in enumerate(grid.pop(found))]
    names = [" ".join(dict.fromkeys(part for part in parts if part.strip("-"))) for parts in zip(*grid, strict=True)]
    return names, tickers


def _ticker_layer(grid: list[list[str]], key: int, layout: Layout) -> int | None:
    """It is known by its place and shape, never by its words, since LOW and OPEN are tickers too."""
    for position, texts in enumerate(grid):
        if key == 0 and words(texts[0]) in _TICKER_LABELS:
            return position
    main = max(grid, key=lambda texts: len({name for name in map(words, texts) if re.fullmatch(layout.fields, name)}))
    columns = [each for each, text in enumerate(main) if text and each != key]
    fields = [main[each] for each in columns if re.fullmatch(layout.fields, words(main[each]))]
    fields_repeat = len(set(fields)) < len(fields) and 2 * len(fields) > len(columns)
    for position, texts in enumerate(grid):
        tickers = {texts[each] for each in columns}
        if texts is not main and all(tickers) and "%" not in "".join(tickers) and (len(tickers) == 1 or fields_repeat):
            return position
    return None


def _filled(row: Row) -> int:
    return sum(map(bool, map(cell_text, row.cells)))
