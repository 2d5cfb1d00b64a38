"""The parts of a report, and the self-contained page that they make."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from riskpath import __version__
from riskpath.errors import NotFinite
from riskpath.files.disk import PathLike, valid_text, write_bytes

CAUTION = "This is a model, not advice."

_NOT_FINITE = re.compile(r"(?<![\w.+-])[-+]?(?:nan|inf)%?(?![\w-]|\.\w)")
"""How Python formats such a figure, as a word of its own."""


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: bool = True
    """Whether the columns after the first are aligned right."""


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Any]
    """Paragraphs of plain text, tables and Plotly figures."""


@dataclass(frozen=True)
class Page:
    title: str
    headlines: Sequence[tuple[str, str]]
    """Each is a figure and what it means."""
    sections: Sequence[Section]


def check_page(page: Page, summary: Any) -> None:
    """Refuse a page that shows NaN or infinity, as a figure that only the page works out could be.

    Parameters
    ----------
    page
        The page. A gap in a chart is allowed.
    summary
        The result's summary, already checked. It shows whether the user has named something "nan" or "inf".
    """
    suspects = [
        (name, found[0])
        for name, text, is_figure in _texts(page)
        for found in _NOT_FINITE.finditer(text)
        # Among prose, the word with no sign and no percent sign is more likely to be a column's name.
        if is_figure or not found[0].isalpha()
    ]
    quoted_names = repr(summary) if suspects else ""
    for name, word in suspects:
        if repr(word) not in quoted_names:
            raise NotFinite.of(float(word.removesuffix("%")), f"the result's figure for {name!r}")


def _texts(page: Page) -> Iterator[tuple[str, str, bool]]:
    """What to call each piece of text, the text, and whether it stands where a figure belongs."""
    for figure, meaning in page.headlines:
        yield meaning, figure, True
        yield meaning, meaning, False
    for section in page.sections:
        for part in section.parts:
            if isinstance(part, str):
                yield section.title, part, False
            elif isinstance(part, Table):
                for label, *cells in part.rows:
                    for column, cell in zip(part.header[1:] or [section.title] * len(cells), cells, strict=False):
                        yield f"{label}, {column}", cell, part.numeric


def write_page(page: Page, path: PathLike) -> None:
    write_bytes(path, render_page(page).encode())


def render_page(page: Page) -> str:
    from jinja2 import Environment, PackageLoader
    from plotly.offline import get_plotlyjs

    environment = Environment(loader=PackageLoader("riskpath.report", "."), autoescape=True)
    environment.tests["table"] = lambda part: isinstance(part, Table)
    template = environment.get_template("page.html")
    return valid_text(template.render(page=page, plotly=get_plotlyjs(), caution=CAUTION, version=__version__))
