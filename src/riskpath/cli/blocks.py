"""What `riskpath va` and `riskpath proxy` share: their options, and how a result is run and delivered."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from riskpath.cli.options import TableOptions
from riskpath.cli.output import Output, Running, present
from riskpath.errors import InputError
from riskpath.files.export import write_table

if TYPE_CHECKING:
    from riskpath.report import Page
    from riskpath.va import Basis

PolicyFile = Annotated[
    Path | None, typer.Argument(metavar="[POLICIES]", help="An in-force table; by default a sample.")
]
BasisFile = Annotated[
    Path | None, typer.Option("--basis", metavar="FILE", help="The assumptions; by default an example.")
]
Paths = Annotated[int | None, typer.Option(metavar="N", help="Scenarios to make; 1,024 unless given.")]
ScenarioFile = Annotated[
    Path | None, typer.Option("--scenarios", metavar="FILE", help="Your own: a long table, or the Academy's folder.")
]
RealWorld = Annotated[bool, typer.Option("--real-world", help="The scenarios have risk premia.")]
Years = Annotated[str | None, typer.Option(metavar="1,3,5", help="The future dates; year 1 is always one.")]
Outer = Annotated[int | None, typer.Option(metavar="N", help="Real-world outer paths.")]
Inner = Annotated[int | None, typer.Option(metavar="N", help="Inner scenarios for each outer path and date.")]
Level = Annotated[float, typer.Option(metavar="FRACTION", help="Of the projected CTE reserve.")]
Reserves = Annotated[bool, typer.Option(help="Project the reserve too, which takes as long again.")]


def chosen_basis(file: Path | None) -> tuple["Basis", str, list[Path]]:
    from riskpath.va.basis import example_basis, read_basis

    if file is None:
        return example_basis(), "the built-in example basis", []
    basis, inputs = read_basis(file)
    return basis, file.name, inputs


def run_engine(
    job: Callable[..., Any],
    page: Callable[..., "Page"],
    policies: Path | None,
    basis: Path | None,
    scenarios: Path | None,
    tables: TableOptions,
    output: Output,
    running: Running,
) -> None:
    from riskpath import va
    from riskpath.va.sampling import EXAMPLE_POLICIES

    chosen, basis_name, inputs = chosen_basis(basis)
    output.check([*inputs, policies, scenarios])
    name = f"{policies.name if policies else 'the built-in sample block'} on {basis_name}"
    with running.workers("Projecting") as workers:
        result = job(tables.apply(policies)[0] or va.sample_block(EXAMPLE_POLICIES, chosen), chosen, workers=workers)
    deliver(result, page, name, output)


def deliver(result: Any, page: Callable[..., "Page"], name: str, output: Output) -> None:
    from riskpath.report.annuities import record_rows

    if output.out is not None:
        about = dict(zip(("item", "detail"), zip(*record_rows(result.record), strict=True), strict=True))
        write_table(result.table(), output.out, getattr(result, "sheets", dict)() | {"About": about})
    present(lambda: {"inputs": name} | result.summary(), partial(page, result, name), output.as_json, output.report)


def parse_years(text: str | None) -> list[int] | None:
    try:
        return None if text is None else [int(year) for year in text.replace(",", " ").split()]
    except ValueError:
        raise InputError(f"takes whole years such as 1,3,5, not {text!r}.", "--years") from None
