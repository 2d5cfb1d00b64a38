"""The options that every command shares, and the one way out for its result."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from riskpath.cli.terminal import page_text, show
from riskpath.cli.terminal import progress_bar as progress_bar
from riskpath.cli.terminal import say as say
from riskpath.errors import InputError
from riskpath.files.disk import check_writable, hold, release_files
from riskpath.files.export import check_table_path, to_json, write_table
from riskpath.files.finite import check_finite

if TYPE_CHECKING:
    from riskpath.parallel import Workers
    from riskpath.report import Page

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Report = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a page with charts that opens offline.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32, metavar="N", help="Seed for the random numbers.")]
Threads = Annotated[int | None, typer.Option(min=1, max=1024, metavar="N", help="At most, and by default, one a core.")]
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


def check_outputs(inputs: list[Path], out: Path | None = None, report: Path | None = None, *kept: Path | None) -> None:
    """Before any work: each output can be written, and would replace neither an input nor another output.

    Parameters
    ----------
    inputs
        The files that the command reads.
    out, report
        The table or model, and the page. They appear only once `present` has checked the result.
    *kept
        Files that are written along the way, such as a checkpoint.
    """
    taken = [os.path.realpath(path) for path in inputs]
    for output in filter(None, (out, report, *kept)):
        check_writable(output)
        if os.path.realpath(output) in taken:
            raise InputError("is already an input or an output of this command. Name another file.", str(output))
        taken.append(os.path.realpath(output))
    for output in filter(None, (out, report)):
        hold(output)


def check_files(out: Path | None, inputs: list[Any], report: Path | None = None) -> None:
    folders = [path for path in inputs if path and path.is_dir()]
    check_outputs([*filter(None, inputs), *(file for folder in folders for file in folder.iterdir())], out, report)
    if out is not None:
        check_table_path(out)


def present(
    summary: Callable[[], dict[str, Any]], page: Callable[..., "Page"], as_json: bool, report: Path | None
) -> None:
    """Check that every figure is finite, and only then put the command's files in place and print its result.

    Parameters
    ----------
    summary
        Gives the result's figures. They are checked however the result is shown.
    page
        Gives the result in words: with charts if `full`, else for the terminal.
    as_json
        Whether to print the summary in place of the page.
    report
        Where to write the full page, if anywhere.
    """
    from riskpath.report.page import check_page, write_page

    figures = summary()
    check_finite(figures)
    if as_json:
        text = to_json(figures) + "\n"
    else:
        short_page = page(full=False)
        check_page(short_page, figures)
        text = page_text(short_page)
    if report is not None:
        full_page = page(full=True)
        check_page(full_page, figures)
        write_page(full_page, report)

    release_files()
    if report is not None:
        say(f"Wrote {report}")
    show(text)
