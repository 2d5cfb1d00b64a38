"""`riskpath va`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from riskpath.cli.blocks import (
    BasisFile,
    Inner,
    Level,
    Outer,
    Paths,
    PolicyFile,
    RealWorld,
    Reserves,
    ScenarioFile,
    Years,
    chosen_basis,
    parse_years,
    run_engine,
)
from riskpath.cli.options import TableOptions, grouped
from riskpath.cli.output import Json, Out, Output, Report, Running, Seed, check_files, present
from riskpath.errors import InputError, warn
from riskpath.files.export import to_json, write_table
from riskpath.results import with_blanks

if TYPE_CHECKING:
    from riskpath.va import Basis

app = typer.Typer(no_args_is_help=True, help="Project and value variable annuity guarantees.", rich_markup_mode=None)


@app.command()
def sample(
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write it (.csv, .xlsx, .parquet).")],
    policies: Annotated[int, typer.Option(metavar="N", help="How many.")] = 1000,
    as_json: Json = False,
    seed: Seed = 0,
) -> None:
    """Make up a realistic mixed block."""
    from riskpath import va

    check_files(out, [])
    write_table(with_blanks(va.sample(policies, seed)), out)
    print(
        to_json({"policies": policies, "file": str(out), "seed": seed}) if as_json else f"Wrote {policies:,} policies."
    )


@app.command()
@grouped
def value(
    policies: PolicyFile = None,
    basis: BasisFile = None,
    paths: Paths = None,
    scenarios: ScenarioFile = None,
    real_world: RealWorld = False,
    per_policy: Annotated[bool, typer.Option("--per-policy", help="Value each policy, for --out or --json.")] = False,
    *,
    tables: TableOptions,
    output: Output,
    running: Running,
) -> None:
    """The present value of claims less rider fees, with its standard error."""
    from riskpath import va
    from riskpath.report.annuities import valuation_page

    if per_policy and output.out is None and not output.as_json:
        raise InputError("needs --out FILE to write the values to.", "--per-policy")
    job = partial(
        va.value, paths=paths, scenarios=scenarios, real_world=real_world, per_policy=per_policy, seed=output.seed
    )
    run_engine(job, valuation_page, policies, basis, scenarios, tables, output, running)


@app.command()
@grouped
def project(
    policies: PolicyFile = None,
    basis: BasisFile = None,
    paths: Paths = None,
    scenarios: ScenarioFile = None,
    real_world: RealWorld = False,
    by: Annotated[str | None, typer.Option(metavar="COLUMN", help="Split by a policy column, or by riders.")] = None,
    mean: Annotated[bool, typer.Option("--mean", help="Write the mean over scenarios, not each one.")] = False,
    accounts: Annotated[bool, typer.Option("--accounts", help="Add the account's roll-forward.")] = False,
    years: Annotated[float | None, typer.Option(metavar="N", help="The horizon, in place of the basis's.")] = None,
    *,
    tables: TableOptions,
    output: Output,
    running: Running,
) -> None:
    """Cash flows by component, step and scenario."""
    from riskpath import va
    from riskpath.report.annuities import projection_page

    def job(block: Any, chosen: "Basis", workers: Any) -> Any:
        chosen = chosen if years is None else chosen.replace(years=years)
        return va.project(
            block,
            chosen,
            paths=paths,
            scenarios=scenarios,
            real_world=real_world,
            by=by,
            mean=mean or output.out is None,
            accounts=accounts,
            seed=output.seed,
            workers=workers,
        )

    run_engine(job, projection_page, policies, basis, scenarios, tables, output, running)


@app.command()
@grouped
def greeks(
    policies: PolicyFile = None,
    basis: BasisFile = None,
    paths: Paths = None,
    *,
    tables: TableOptions,
    output: Output,
    running: Running,
) -> None:
    """Delta, gamma, vega and key-rate rho, on common random numbers."""
    from riskpath import va
    from riskpath.report.annuities import greeks_page

    run_engine(
        partial(va.greeks, paths=paths, seed=output.seed), greeks_page, policies, basis, None, tables, output, running
    )


@app.command()
@grouped
def reserve(
    policies: PolicyFile = None,
    basis: BasisFile = None,
    paths: Paths = None,
    scenarios: ScenarioFile = None,
    *,
    tables: TableOptions,
    output: Output,
    running: Running,
) -> None:
    """CTE70 and CTE98 of the greatest accumulated deficiency, on real-world scenarios."""
    from riskpath import va
    from riskpath.report.annuities import reserve_page

    job = partial(va.reserve, paths=paths, scenarios=scenarios, seed=output.seed)
    run_engine(job, reserve_page, policies, basis, scenarios, tables, output, running)


@app.command()
@grouped
def nested(
    policies: PolicyFile = None,
    basis: BasisFile = None,
    method: Annotated[str, typer.Option(metavar="least-squares|brute-force")] = "least-squares",
    years: Years = None,
    outer: Outer = None,
    inner: Inner = None,
    runs: Annotated[int | None, typer.Option(metavar="N", help="Engine runs to fit the polynomials to.")] = None,
    level: Level = 0.7,
    reserves: Reserves = True,
    *,
    tables: TableOptions,
    output: Output,
    running: Running,
) -> None:
    """The distribution of value at future dates and one-year VaR, with no proxy."""
    from riskpath import proxy
    from riskpath.files.labels import words
    from riskpath.report.studies import nested_page

    common: dict[str, Any] = {"years": parse_years(years), "outer": outer, "seed": output.seed}
    job: Callable[..., Any]
    if words(method) == "brute force" and runs is None:
        job = partial(proxy.brute_force, inner=inner, level=level if reserves else None, **common)
    elif words(method) in ("least squares", "lsmc") and inner is None:
        job = partial(proxy.least_squares, runs=runs, **common)
    else:
        raise InputError("is least-squares, which takes --runs, or brute-force, which takes --inner.", "--method")
    run_engine(job, nested_page, policies, basis, None, tables, output, running)


@app.command()
@grouped
def fair_fee(
    policies: PolicyFile = None,
    basis: BasisFile = None,
    behaviour: Annotated[
        str,
        typer.Option(metavar="static|optimal", help="GMWB holders take the contractual amount, or what suits them."),
    ] = "static",
    penalty: Annotated[
        float | None,
        typer.Option(metavar="FRACTION", help="On an optimal holder's excess withdrawals; 0.1 unless given."),
    ] = None,
    paths: Annotated[int | None, typer.Option(metavar="N", help="By default, enough for 0.1 of a basis point.")] = None,
    *,
    tables: TableOptions,
    output: Output,
    running: Running,
) -> None:
    """The one rider fee at which the block's value is zero."""
    from riskpath import va
    from riskpath.report.annuities import fair_fee_page, optimal_fee_page

    if behaviour.lower() == "optimal":
        if paths is not None:
            warn("optimal behaviour is solved on a grid, so --paths has no effect.")
        job = partial(va.optimal_fee, penalty=0.1 if penalty is None else penalty)
        run_engine(job, optimal_fee_page, policies, basis, None, tables, output, running)
    elif behaviour.lower() == "static":
        if penalty is not None:
            warn("a static holder pays no penalty, so --penalty has no effect.")
        run_engine(
            partial(va.fair_fee, paths=paths, seed=output.seed),
            fair_fee_page,
            policies,
            basis,
            None,
            tables,
            output,
            running,
        )
    else:
        raise InputError(f"is static or optimal, not {behaviour!r}.", "--behaviour")


@app.command()
@grouped
def explain(
    policies: PolicyFile = None,
    basis: BasisFile = None,
    policy: Annotated[str | None, typer.Option(metavar="ID", help="The first unless given.")] = None,
    scenario: Annotated[str | None, typer.Option(metavar="ID", help="The first unless given.")] = None,
    paths: Paths = None,
    scenarios: ScenarioFile = None,
    real_world: RealWorld = False,
    *,
    tables: TableOptions,
    output: Output,
) -> None:
    """One policy on one scenario, step by step. With --out FILE.xlsx, a workbook for an auditor."""
    from riskpath import va
    from riskpath.report.annuities import explanation_page

    def job(block: Any, chosen: "Basis", workers: Any) -> Any:
        return va.explain(
            block, chosen, policy, scenario, paths=paths, scenarios=scenarios, real_world=real_world, seed=output.seed
        )

    run_engine(job, explanation_page, policies, basis, scenarios, tables, output, Running())


@app.command("scenarios")
def make_scenarios(
    file: Annotated[
        Path | None, typer.Argument(metavar="[SCENARIOS]", help="Your own set to test and convert.")
    ] = None,
    basis: BasisFile = None,
    paths: Paths = None,
    real_world: RealWorld = False,
    planning: Annotated[
        bool, typer.Option("--planning", help="Five years, spread over the six planning factors.")
    ] = False,
    factor: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="Make one planning path; may repeat.")
    ] = None,
    after: Annotated[
        Path | None, typer.Option(metavar="FILE", help="One path for all to follow first: a hybrid set.")
    ] = None,
    out: Out = None,
    report: Report = None,
    as_json: Json = False,
    seed: Seed = 0,
) -> None:
    """Make scenarios or read yours, and put them to the martingale test."""
    from riskpath import __version__, va
    from riskpath.report.annuities import martingale_page
    from riskpath.va.assumptions import digest
    from riskpath.va.inputs import DEFAULT_PATHS, as_source

    if sum(map(bool, (file, planning or factor, real_world or after))) > 1 or ((file or factor) and paths):
        raise InputError("choose one: a file, --factor, --planning, or scenarios to make (--real-world, --after).")
    chosen, name, inputs = chosen_basis(basis)
    check_files(out, [*inputs, file, after], report)
    count, source = DEFAULT_PATHS if paths is None else paths, None
    if file is not None:
        source = as_source(file, chosen)
    elif planning or factor:
        source = va.planning_scenarios(
            chosen, [dict(each.partition("=")[::2] for each in factor)] if factor else count, seed=seed
        )
    source = source or va.scenarios(chosen, count, real_world=real_world, after=after, seed=seed)
    if out is not None:
        write_table(va.gather(source).table(), out)
    test = va.martingale_test(source, chosen.market.yields)
    record = {
        "version": __version__,
        "seed": source.seed,
        "input_hashes": {"basis": digest(chosen)},
        "market": chosen.market.model_dump(),
    }
    present(lambda: test.summary() | record, partial(martingale_page, test, name), as_json, report)
