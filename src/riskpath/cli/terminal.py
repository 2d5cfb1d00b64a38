"""Text for standard output and standard error, which may lack letters, be full, or be closed."""

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, TextIO

from riskpath.errors import InputError
from riskpath.files.disk import valid_text

if TYPE_CHECKING:
    from rich.table import Table as RichTable

    from riskpath.parallel import Progress
    from riskpath.report.page import Page, Table

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_WIDEST_PAGE = 100
_NARROWEST_FIGURES = 7
_MISSING_LETTERS = "backslashreplace"
"""Question marks would make two names in another alphabet look the same."""


@contextmanager
def checked_standard_output() -> Iterator[None]:
    """Around a command: letters that the encoding lacks are escaped, and output that cannot be written is an error."""
    if sys.stdout is None:
        raise InputError("is closed.", "standard output")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors=_MISSING_LETTERS)
    try:
        yield
    finally:
        # Python's own last flush would report a failure as a traceback.
        show("")


def show(text: str) -> None:
    """Write `text` to standard output as it is, and at once."""
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except OSError as error:
        _abandon(sys.stdout)
        raise InputError(f"cannot be written ({error.strerror}).", "standard output") from None


def say(message: str) -> None:
    """Write the line `message` to standard error. If that fails, there is nowhere left to report it."""
    if sys.stderr is None:
        return
    try:
        print(_printable(message, sys.stderr), file=sys.stderr, flush=True)
    except OSError:
        _abandon(sys.stderr)


@contextmanager
def progress_bar(label: str) -> Iterator["Progress"]:
    """A callback that draws a bar named `label`, if standard error is a terminal."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda done, total, figures: None
        return
    with Progress(console=console, transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total, figures: bar.update(task, completed=done, total=total)


def page_text(page: "Page") -> str:
    """The `page` laid out for standard output's width, colours and encoding."""
    from rich.console import Console
    from rich.table import Column, Table

    from riskpath.report.page import CAUTION

    # Markup is off, so that brackets in a user's text stay text.
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = min(console.width, _WIDEST_PAGE)
    figures = Column(justify="right", style="bold cyan", no_wrap=True)
    headlines = Table.grid(figures, Column(), padding=(0, 2), pad_edge=True)
    for headline in page.headlines:
        headlines.add_row(*map(_printable, headline))

    with console.capture() as captured:
        console.print(_printable(page.title) + "\n", style="bold")
        console.print(headlines)
        for section in page.sections:
            console.print(f"\n{_printable(section.title)}" if section.title else "", style="bold")
            for part in section.parts:
                console.print(_printable(part) if isinstance(part, str) else _laid_out(part))
        console.print(f"\n{CAUTION}")
    return captured.get()


def _laid_out(table: "Table") -> "RichTable":
    from rich import box
    from rich.cells import cell_len
    from rich.table import Table as RichTable

    rows = [[_printable(cell) for cell in row] for row in table.rows]
    names = [_printable(name) for name in table.header] or [""] * len(rows[0])
    laid_out = RichTable(box=box.SIMPLE_HEAD, show_header=bool(table.header), show_edge=False, pad_edge=False)
    for index, name in enumerate(names):
        if table.numeric and index > 0:
            # The header may wrap between its words, but a figure never wraps.
            unbroken = [*name.split(), *(row[index] for row in rows)]
            width = max([_NARROWEST_FIGURES, *map(cell_len, unbroken)])
            laid_out.add_column(name, justify="right", width=width, overflow="fold")
        else:
            laid_out.add_column(name, no_wrap=index == 0, overflow="fold")
    for row in rows:
        laid_out.add_row(*row)
    return laid_out


def _printable(text: str, stream: TextIO | None = None) -> str:
    """Text from a file must not steer the terminal, nor stop one that lacks its letters."""
    encoding = (stream or sys.stdout).encoding or "utf-8"
    harmless = _CONTROL_CHARACTERS.sub(" ", valid_text(text))
    return harmless.encode(encoding, _MISSING_LETTERS).decode(encoding)


def _abandon(stream: TextIO) -> None:
    """Send what a failed stream still holds to the null device, or it would fail again as Python exits."""
    with suppress(OSError), open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())
