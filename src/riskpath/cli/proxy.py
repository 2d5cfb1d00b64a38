"""`riskpath proxy`."""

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
    PolicyFile,
    RealWorld,
    Reserves,
    Years,
    chosen_basis,
    deliver,
    parse_years,
)
from riskpath.cli.options import TableOptions, grouped
from riskpath.cli.output import Json, Output, Report, Running, Seed, check_outputs, say
from riskpath.errors import InputError
from riskpath.files.export import is_table_path

if TYPE_CHECKING:
    from riskpath.report import Page

app = typer.Typer(no_args_is_help=True, help="Learn a cash-flow model, and run studies on it.", rich_markup_mode=None)

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A saved proxy.")]
AnyModel = Annotated[
    Path | None, typer.Argument(metavar="[MODEL]", help="A saved proxy; by default one is trained on an example.")
]
Scenarios = Annotated[Path, typer.Argument(metavar="SCENARIOS", help="A long table: scenario, step, and variables.")]
CashFlows = Annotated[Path, typer.Argument(metavar="CASHFLOWS", help="A long table: scenario, step, and components.")]
ModelOut = Annotated[Path | None, typer.Option("--out", metavar="MODEL", help="Save the proxy, as one file.")]
Check = Annotated[Path | None, typer.Option(metavar="POLICIES", help="Run the engine on this block beside the proxy.")]
Effort = Annotated[float, typer.Option(metavar="X", help="Train this many times as long as usual.")]
Baseline = Annotated[bool, typer.Option(help="Train a plain LSTM too, on a second core, to compare.")]
Factor = Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="A planning factor; may repeat.")]


@app.command()
@grouped
def train(
    policies: PolicyFile = None,
    basis: BasisFile = None,
    step: Annotated[
        str | None,
        typer.Option(metavar="month|quarter|year", help="Read this much at a time. The engine is never coarsened."),
    ] = None,
    years: Annotated[float | None, typer.Option(metavar="N", help="The horizon, in place of the basis's.")] = None,
    paths: Annotated[int | None, typer.Option(metavar="N", help="Training scenarios; by default up to 8,192.")] = None,
    effort: Effort = 1.0,
    baseline: Baseline = True,
    out: ModelOut = None,
    report: Report = None,
    as_json: Json = False,
    seed: Seed = 0,
    *,
    tables: TableOptions,
    running: Running,
) -> None:
    """Learn the annuity engine's flows for a block, and test on fresh scenarios."""
    from riskpath import proxy, va
    from riskpath.va.sampling import EXAMPLE_POLICIES

    chosen, basis_name, inputs = chosen_basis(basis)
    chosen = chosen if years is None else chosen.replace(years=years)
    name = f"{policies.name if policies else 'the built-in sample block'} on {basis_name}"
    block = tables.apply(policies)[0] or va.sample_block(EXAMPLE_POLICIES, chosen)
    job = partial(proxy.train, block, chosen, step=step, paths=paths, effort=effort, baseline=baseline, seed=seed)
    _learn(job, name, [*inputs, policies], out, report, as_json, running)


@app.command()
@grouped
def fit(
    scenarios: Scenarios,
    cash_flows: CashFlows,
    rate: Annotated[str | None, typer.Option(metavar="COLUMN", help="The yearly rate to discount at.")] = None,
    step: Annotated[str | None, typer.Option(metavar="month|quarter|year", help="The length of a step.")] = None,
    subtract: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="A component that is income; may repeat.")
    ] = None,
    total: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column that is the total.")] = None,
    basis: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A market and column map, for the studies.")
    ] = None,
    effort: Effort = 1.0,
    baseline: Baseline = True,
    out: ModelOut = None,
    report: Report = None,
    as_json: Json = False,
    seed: Seed = 0,
    *,
    tables: TableOptions,
) -> None:
    """Learn any model from its exported scenarios and cash flows."""
    from riskpath import proxy

    chosen, _, inputs = chosen_basis(basis)
    layout: dict[str, Any] = {"rate": rate, "step": step, "subtract": subtract or (), "basis": basis and chosen}
    job = partial(
        proxy.fit,
        *tables.apply(scenarios, cash_flows),
        total=total,
        effort=effort,
        baseline=baseline,
        seed=seed,
        **layout,
    )
    _learn(job, cash_flows.name, [*inputs, scenarios, cash_flows], out, report, as_json, Running())


@app.command()
@grouped
def predict(
    model: Model,
    scenarios: Scenarios,
    *,
    tables: TableOptions,
    output: Output,
    running: Running,
) -> None:
    """Cash flows by component for your scenarios."""
    from riskpath import proxy
    from riskpath.report.proxies import prediction_page

    _study(
        partial(proxy.predict, scenarios=tables.apply(scenarios)[0]),
        prediction_page,
        model,
        [scenarios],
        output,
        running,
    )


@app.command()
@grouped
def validate(
    model: Model,
    scenarios: Scenarios,
    cash_flows: CashFlows,
    *,
    tables: TableOptions,
    output: Output,
) -> None:
    """Test a proxy against further exports of the full model."""
    from riskpath import proxy
    from riskpath.report.proxies import comparison_page

    def job(chosen: Any, workers: Any) -> Any:
        return proxy.validate(chosen, *tables.apply(scenarios, cash_flows))

    _study(job, comparison_page, model, [scenarios, cash_flows], output, Running())


@app.command()
@grouped
def cash_flow_test(
    model: AnyModel = None,
    paths: Annotated[int, typer.Option(metavar="N", help="Planning paths, spread over the six factors.")] = 256,
    factor: Factor = None,
    check: Check = None,
    *,
    tables: TableOptions,
    output: Output,
    running: Running,
) -> None:
    """Flows by quarter on five-year planning paths, or on the one that --factor sets."""
    from riskpath import proxy
    from riskpath.report.studies import cash_flow_page

    job = partial(
        proxy.cash_flow_test,
        paths=[_pairs(factor, "--factor")] if factor else paths,
        check=tables.apply(check)[0],
        seed=output.seed,
    )
    _study(job, cash_flow_page, model, [check], output, running, example_years=5)


@app.command()
@grouped
def value(
    model: AnyModel = None,
    paths: Annotated[int | None, typer.Option(metavar="N", help="Risk-neutral scenarios for the proxy.")] = None,
    check: Annotated[
        Path | None, typer.Option(metavar="POLICIES", help="Remove the proxy's bias with the engine.")
    ] = None,
    engine_runs: Annotated[int, typer.Option(metavar="N", help="Scenarios for the engine, with --check.")] = 256,
    scenarios: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own scenarios to average over.")] = None,
    cash_flows: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The full model's, for some of those.")
    ] = None,
    real_world: RealWorld = False,
    *,
    tables: TableOptions,
    output: Output,
    running: Running,
) -> None:
    """Today's value; unbiased, with a confidence interval, given a few runs of the full model."""
    from riskpath import proxy
    from riskpath.report.studies import value_page

    block, given, flows = tables.apply(check, scenarios, cash_flows)
    job: Callable[..., Any] = partial(proxy.value, paths=paths, check=block, engine_runs=engine_runs, seed=output.seed)
    if scenarios or cash_flows or real_world:
        if check or paths or not (scenarios and model):
            raise InputError("your own files need a MODEL and --scenarios, and take neither --paths nor --check.")
        job = partial(proxy.value_files, scenarios=given, cash_flows=flows, real_world=real_world)
    _study(job, value_page, model, [check, scenarios, cash_flows], output, running)


@app.command()
@grouped
def forecast(
    model: AnyModel = None,
    equity_return: Annotated[
        float | None, typer.Option(metavar="RATE", help="A year, such as -0.10; 0 unless given.")
    ] = None,
    factor: Factor = None,
    path: Annotated[Path | None, typer.Option(metavar="FILE", help="Your own path, in place of factors.")] = None,
    years: Annotated[int, typer.Option(metavar="N", help="How far to forecast.")] = 5,
    assets: Annotated[
        str | None, typer.Option(metavar="AMOUNT", help="At the start; by default the liability.")
    ] = None,
    backing: Annotated[
        list[str] | None, typer.Option(metavar="FUND=WEIGHT", help="By default bond=0.8 and cash=0.2.")
    ] = None,
    paths: Annotated[int | None, typer.Option(metavar="N", help="Inner scenarios for each year.")] = None,
    check: Check = None,
    *,
    tables: TableOptions,
    output: Output,
    running: Running,
) -> None:
    """The liability's value along a planning path, with an income statement and a balance sheet."""
    from riskpath import proxy
    from riskpath.market.planning import Factors
    from riskpath.proxy.studies.forecasting import BACKING
    from riskpath.report.studies import forecast_page

    given = [*(factor or []), *([] if equity_return is None else [f"equity_return={equity_return!r}"])]
    job = partial(
        proxy.forecast,
        years=years,
        path=path,
        assets=None if assets is None else _pairs([f"amount={assets}"], "--assets")["amount"],
        backing=_pairs(backing, "--backing") if backing else BACKING,
        paths=paths,
        check=tables.apply(check)[0],
        seed=output.seed,
        **Factors(**_pairs(given, "--factor")).model_dump(exclude_unset=True),
    )
    _study(job, forecast_page, model, [check, path], output, running)


@app.command()
@grouped
def nested(
    model: AnyModel = None,
    years: Years = None,
    outer: Outer = None,
    inner: Inner = None,
    level: Level = 0.7,
    reserves: Reserves = True,
    check: Annotated[
        Path | None, typer.Option(metavar="POLICIES", help="Compare with the engine and least squares.")
    ] = None,
    *,
    tables: TableOptions,
    output: Output,
    running: Running,
) -> None:
    """The distribution of value at future dates, one-year VaR, and projected CTE reserves."""
    from riskpath import proxy
    from riskpath.report.studies import nested_page

    sizes: dict[str, Any] = {"years": parse_years(years), "outer": outer, "inner": inner}
    job = partial(
        proxy.nested, level=level if reserves else None, check=tables.apply(check)[0], seed=output.seed, **sizes
    )
    _study(job, nested_page, model, [check], output, running)


@app.command()
@grouped
def hedge(
    model: AnyModel = None,
    outer: Outer = None,
    inner: Inner = None,
    years: Annotated[int, typer.Option(metavar="N", help="How long the hedge runs.")] = 25,
    rebalance: Annotated[int, typer.Option(metavar="N", help="Times a year.")] = 1,
    cost: Annotated[float, typer.Option(metavar="FRACTION", help="Of each amount traded.")] = 0.0005,
    *,
    output: Output,
    running: Running,
) -> None:
    """Run-off capital (CTE98), unhedged and with a delta hedge that the proxy drives."""
    from riskpath import proxy
    from riskpath.report.studies import hedge_page

    job = partial(proxy.hedge, outer=outer, inner=inner, years=years, rebalance=rebalance, cost=cost, seed=output.seed)
    _study(job, hedge_page, model, [], output, running)


def _pairs(texts: list[str], option: str) -> dict[str, float]:
    from riskpath.files.specification import within
    from riskpath.files.typed import parse_typed

    pairs = {}
    for name, sign, number in (text.partition("=") for text in texts):
        if not sign or name in pairs:
            raise InputError(f"takes NAME=VALUE, once for each name; see {name!r}.", option)
        with within(option):
            pairs[name] = parse_typed(number)
    return pairs


def _learn(
    job: Callable[..., Any],
    name: str,
    inputs: list[Any],
    out: Path | None,
    report: Path | None,
    as_json: bool,
    running: Running,
) -> None:
    from riskpath.report.proxies import training_page

    check_outputs(list(filter(None, inputs)), out, report)
    if out is not None and is_table_path(out):
        raise InputError("a proxy is no table. Give it a name such as proxy.safetensors.", str(out))
    with running.workers("Learning") as workers:
        result = job(workers=workers)
    if out is not None:
        result.save(out)
    deliver(result, training_page, name, Output(None, report, as_json))
    say(f"Wrote {out}" if out else "Note: the proxy was not kept. Add --out MODEL to save it.")


def _study(
    job: "partial[Any] | Callable[..., Any]",
    page: Callable[..., "Page"],
    model: Path | None,
    inputs: list[Any],
    output: Output,
    running: Running,
    example_years: int | None = None,
) -> None:
    """With no model, one is trained on the example basis, for the block to check against or else the sample."""
    from riskpath import proxy, va
    from riskpath.va.sampling import EXAMPLE_POLICIES

    output.check([model, *inputs])
    chosen: Any = model
    name = model.name if model else "a new proxy on the built-in example basis"
    if model is None:
        basis, options = va.example_basis().replace(years=example_years), getattr(job, "keywords", {})
        block = options.get("check") or va.sample_block(EXAMPLE_POLICIES, basis)
        job = partial(job, check=block) if "check" in options else job
        with running.workers("Learning") as workers:
            chosen = proxy.train(block, basis, baseline=False, workers=workers).model
    with running.workers("Projecting") as workers:
        result = job(chosen, workers=workers)
    deliver(result, page, name, output)
