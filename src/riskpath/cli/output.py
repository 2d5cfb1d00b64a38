"""The options that every command shares, and the terminal."""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from riskpath.errors import InputError
from riskpath.files.disk import check_writable
from riskpath.files.export import check_table_path, to_json, write_table

if TYPE_CHECKING:
    from riskpath.parallel import Progress, Workers
    from riskpath.report import Page

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a page with charts that opens offline.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32, metavar="N", help="Seed for the random numbers.")]
Threads = Annotated[int | None, typer.Option(min=1, max=1024, metavar="N", help="One for each core unless given.")]
Out = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the table (.csv, .xlsx, .parquet).")]


@dataclass
class Output:
    out: Out = None
    report: Report = None
    as_json: Json = False
    seed: Seed = 0

    def check(self, inputs: list[Any], save: Path | None = None) -> None:
        check_files(self.out, inputs, self.report)
        check_outputs([*filter(None, [*inputs, self.out, self.report])], save)

    def deliver(self, result: Any, page: Callable[..., "Page"]) -> None:
        if self.out is not None:
            write_table(result.table(), self.out)
        present(result.summary, page, self.as_json, self.report)


@dataclass
class Spread:
    threads: Threads = None
    cluster: Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to run on.")] = None

    @contextmanager
    def workers(self, label: str) -> Iterator["Workers"]:
        from riskpath.parallel import Workers

        with progress_bar(label) as progress:
            workers = Workers(self.threads, progress, self.cluster, getattr(self, "checkpoint", None))
            with workers.executor or nullcontext():
                yield workers


@dataclass
class Running(Spread):
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Keep the engine's finished chunks, to resume from.")
    ] = None


def check_outputs(inputs: list[Path], *outputs: Path | None) -> None:
    """Before any work: each output can be written, and would replace neither an input nor another output."""
    taken = [path.resolve() for path in inputs]
    for output in filter(None, outputs):
        check_writable(output)
        if output.resolve() in taken:
            raise InputError("is already an input or an output of this command. Name another file.", str(output))
        taken.append(output.resolve())


def check_files(out: Path | None, inputs: list[Any], report: Path | None = None) -> None:
    folders = [path for path in inputs if path and path.is_dir()]
    check_outputs([*filter(None, inputs), *(file for folder in folders for file in folder.iterdir())], out, report)
    if out is not None:
        check_table_path(out)


def present(
    summary: Callable[[], dict[str, Any]], page: Callable[..., "Page"], as_json: bool, report: Path | None
) -> None:
    if report is not None:
        from riskpath.report import write_page

        write_page(page(full=True), report)
        say(f"Wrote {report}")
    if as_json:
        print(to_json(summary()))
    else:
        _print_page(page(full=False))


def say(message: str) -> None:
    print(_printable(message), file=sys.stderr)


@contextmanager
def progress_bar(label: str) -> Iterator["Progress"]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total, figures: bar.update(task, completed=done, total=total)


def _print_page(page: "Page") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    from riskpath.report.page import CAUTION

    # Markup is off, so that brackets in a user's text stay text.
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = min(console.width, 100)
    console.print(_printable(page.title) + "\n", style="bold")
    headlines = Table.grid(
        Column(justify="right", style="bold cyan", no_wrap=True), Column(), padding=(0, 2), pad_edge=True
    )
    for headline in page.headlines:
        headlines.add_row(*headline)
    console.print(headlines)
    for section in page.sections:
        console.print(f"\n{section.title}".rstrip(" ") if section.title else "", style="bold")
        for part in section.parts:
            if isinstance(part, str):
                console.print(_printable(part))
                continue
            table = Table(box=box.SIMPLE_HEAD, show_header=bool(part.header), show_edge=False, pad_edge=False)
            for index, name in enumerate(part.header or [""] * len(part.rows[0])):
                right = part.numeric and index > 0
                width = max(map(len, [*name.split(), *(row[index] for row in part.rows)])) if right else None
                table.add_column(
                    name,
                    justify="right" if right else "left",
                    width=width and max(width, 7),
                    no_wrap=not index,
                    overflow="fold",
                )
            for row in part.rows:
                table.add_row(*map(_printable, row))
            console.print(table)
    console.print(f"\n{CAUTION}")


def _printable(text: str) -> str:
    """Text from a file must not steer the terminal, nor stop one that lacks its letters."""
    encoding = sys.stdout.encoding or "utf-8"
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).encode(encoding, "replace").decode(encoding)
