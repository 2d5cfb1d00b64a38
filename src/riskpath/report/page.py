"""The parts of a report, and the self-contained page that they make."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from riskpath import __version__
from riskpath.files.disk import PathLike, write_bytes

CAUTION = "This is a model, not advice."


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


def write_page(page: Page, path: PathLike) -> None:
    write_bytes(path, render_page(page).encode())


def render_page(page: Page) -> str:
    from jinja2 import Environment, PackageLoader
    from plotly.offline import get_plotlyjs

    environment = Environment(loader=PackageLoader("riskpath.report", "."), autoescape=True)
    environment.tests["table"] = lambda part: isinstance(part, Table)
    return environment.get_template("page.html").render(
        page=page, plotly=get_plotlyjs(), caution=CAUTION, version=__version__
    )
