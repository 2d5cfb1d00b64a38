"""`riskpath trade` and `riskpath prices`."""

from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from riskpath.cli.options import TableOptions, grouped
from riskpath.cli.output import (
    Json,
    Output,
    Report,
    Seed,
    Spread,
    check_files,
    present,
    progress_bar,
)
from riskpath.errors import InputError

if TYPE_CHECKING:
    from riskpath.market.prices import Prices

app = typer.Typer(
    no_args_is_help=True, help="Train traders, and test them on bars that they have not seen.", rich_markup_mode=None
)


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


_Files = Annotated[
    list[Path] | None, typer.Argument(metavar="[PRICES...]", help="Several form a portfolio; by default the S&P 500.")
]
_InputFile = Annotated[Path | None, _option("FILE", "Where the inputs are, if not in the first price file.")]
_TestFrom = Annotated[str | None, _option("DATE", "The first test bar; by default half-way.")]
_Trials = Annotated[int, _option("N", "How many runs you have tried on these prices, for the test of skill.")]
_Save = Annotated[Path | None, _option("MODEL", "Keep the model, for trade signal.")]
_Cost = Annotated[str | None, _option("C", "Paid on each unit of position changed; 0.001 unless given.")]


@dataclass
class _Reading(TableOptions):
    column: Annotated[list[str] | None, _option("NAME", "The column of prices, or a ticker.")] = None
    returns: Annotated[list[str] | None, _option("NAME", "A column of returns, in place of prices.")] = None
    percent: Annotated[bool | None, typer.Option(help="Whether returns are in percent; told by size unless given.")] = (
        None
    )
    cash: Annotated[str | None, _option("NAME", "The column of cash's return over each bar.")] = None
    find_cash: Annotated[bool, typer.Option(help="Use a column with a name such as rf as cash.")] = True
    date_column: Annotated[str | None, _option("NAME", "The column of dates.")] = None
    day_first: Annotated[bool | None, typer.Option("--day-first/--month-first", help="Where dates do not show it.")] = (
        None
    )

    def read(self, files: list[Path] | None, **more: Any) -> "Prices":
        from riskpath.market.price_file import read_prices

        options = asdict(self)
        for name in ("column", "returns"):
            if len(options[name] or []) > 1:
                cause = f"names several assets, {' and '.join(options[name])}. Portfolios take a file for each asset."
                raise InputError(cause, f"--{name}")
            options[name] = options[name] and options[name][0]
        *sources, more["input_file"] = self.apply(*(files or []), more.get("input_file"))
        # A saved model reads later files as it read the first.
        return read_prices(*sources, **options | {"sheet": self.sheet and self.sheet[0]}, **more)


@dataclass
class _Inputs:
    inputs: Annotated[
        list[str] | None,
        typer.Option("--input", metavar="NAME[:LAG]", help="A column for the trader to see; may repeat."),
    ] = None
    lag: Annotated[int, _option("N", "Rows after which an input is published.")] = 1
    input_file: _InputFile = None

    def given(self) -> dict[str, Any]:
        return asdict(self) | {"inputs": self.inputs or ()}


@dataclass
class _Trading:
    method: Annotated[str | None, _option("rrl|sdr|q|forecast", "rrl unless given.")] = None
    objective: Annotated[str | None, _option("NAME", "sharpe (the default), downside, profit or utility.")] = None
    short: Annotated[bool, typer.Option("--short", help="Long or short, in place of long or cash.")] = False
    cost: _Cost = None
    cash_rate: Annotated[str | None, _option("RATE", "Yearly interest on cash.")] = None
    borrow_rate: Annotated[str | None, _option("RATE", "Yearly fee on a short position.")] = None
    delay: Annotated[int | None, _option("N", "Bars from a decision to its execution.")] = None
    training: Annotated[str | None, _option("staged|batch|online", "For rrl; staged unless given.")] = None
    recurrent: Annotated[bool | None, typer.Option(help="For sdr: use the full gradient.")] = None
    lags: Annotated[int | None, _option("N", "Latest returns to see.")] = None
    spans: Annotated[str | None, _option("4,16,64", "Time scales of the trends to see, in bars.")] = None
    hidden: Annotated[int | None, _option("N", "Units in a hidden layer.")] = None
    committee: Annotated[int | None, _option("N", "Traders that vote.")] = None
    weight_decay: Annotated[float | None, _option("X", "0.01 unless given.")] = None
    epochs: Annotated[int | None, _option("N", "Of training at each fit.")] = None
    step: Annotated[float | None, _option("X", "The size of an online step.")] = None
    declining: Annotated[bool, typer.Option("--declining", help="Let that step shrink.")] = False
    risk_aversion: Annotated[float | None, _option("X", "For the utility objective.")] = None
    refit: Annotated[int | None, _option("N", "Bars between fits; by default a tenth of the history.")] = None
    window: Annotated[int | None, _option("N", "The most bars that a fit looks back.")] = None

    def given(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


@grouped
def prices(
    files: _Files = None,
    *,
    reading: _Reading,
    output: Output,
) -> None:
    """Read a price export, and say what trading would use."""
    from riskpath.report.trading import prices_page

    output.check(files or [])
    found = reading.read(files)
    output.deliver(found, partial(prices_page, found))


@app.command()
@grouped
def run(
    files: _Files = None,
    *,
    test_from: _TestFrom = None,
    trading: _Trading,
    reading: _Reading,
    extra: _Inputs,
    trials: _Trials = 1,
    save: _Save = None,
    output: Output,
) -> None:
    """Walk a trader forward, and test its record for skill."""
    from riskpath import trade
    from riskpath.report.trading import backtest_page

    output.check([*(files or []), extra.input_file], save)
    settings, found = trade.Settings(**trading.given()), reading.read(files, **extra.given())
    with progress_bar("Training") as progress:
        result = trade.walk_forward(
            found, settings, test_from=test_from, trials=trials, seed=output.seed, progress=progress
        )
    if save is not None:
        result.save(save)
    output.deliver(result, partial(backtest_page, result))


@app.command()
@grouped
def sweep(
    files: _Files = None,
    *,
    vary: Annotated[list[str], _option("KEY=A,B", "A setting and its values; may repeat.")],
    test_from: _TestFrom = None,
    trading: _Trading,
    reading: _Reading,
    extra: _Inputs,
    trials: _Trials = 1,
    output: Output,
    running: Spread,
) -> None:
    """Try many settings, with a test of skill that allows for it."""
    from riskpath import trade
    from riskpath.report.trading import sweep_page

    output.check([*(files or []), extra.input_file])
    grid = {key: values.split(",") for key, _, values in (each.partition("=") for each in vary) if values}
    if len(grid) < len(vary):
        raise InputError("takes each setting once, with its values, such as lags=1,4,8.", "--vary")
    found = reading.read(files, **extra.given())
    with running.workers("Training") as workers:
        result = trade.sweep(
            found,
            grid,
            test_from=test_from,
            trials=trials,
            seed=output.seed,
            workers=workers,
            **trading.given(),
        )
    output.deliver(result, partial(sweep_page, result, found.name))


@app.command()
@grouped
def exits(
    file: Annotated[Path | None, typer.Argument(metavar="[PRICES]", help="By default the S&P 500.")] = None,
    *,
    cost: _Cost = None,
    stop: Annotated[str | None, _option("FRACTION", "The stop loss; 0.04 unless given.")] = None,
    limit: Annotated[int | None, _option("N", "The most bars held; 20 unless given.")] = None,
    discount: Annotated[float | None, _option("G", "For each bar held, in training; 0.99 unless given.")] = None,
    window: Annotated[int | None, _option("N", "Bars of indicators; by default validation picks 5 or 10.")] = None,
    steps: Annotated[int | None, _option("N", "Moves to learn from.")] = None,
    train_from: Annotated[str | None, _option("DATE", "The first training entry.")] = None,
    test_from: _TestFrom = None,
    test_to: Annotated[str | None, _option("DATE", "The last day to use.")] = None,
    reading: _Reading,
    trials: _Trials = 1,
    save: _Save = None,
    output: Output,
) -> None:
    """Train an agent to sell open positions, and score it beside plain rules."""
    from riskpath import trade
    from riskpath.parallel import Workers
    from riskpath.report.exits import exits_page

    output.check([file], save)
    given = {"cost": cost, "stop": stop, "limit": limit, "discount": discount, "window": window, "steps": steps}
    settings = trade.ExitSettings(**{name: value for name, value in given.items() if value is not None})
    found = reading.read([file] if file else [])
    with progress_bar("Training") as progress:
        study = trade.study_exits(
            found,
            settings,
            train_from=train_from,
            test_from=test_from,
            test_to=test_to,
            trials=trials,
            seed=output.seed,
            workers=Workers(None, progress),
        )
    if save is not None:
        study.save(save)
    output.deliver(study, partial(exits_page, study))


@app.command()
@grouped
def signal(
    model: Annotated[Path, typer.Argument(help="From --save.")],
    files: _Files = None,
    entry_date: Annotated[str | None, _option("DATE", "For an exit agent: when the position was bought.")] = None,
    entry_price: Annotated[float | None, _option("P", "What was paid; by default that day's close.")] = None,
    input_file: _InputFile = None,
    report: Report = None,
    as_json: Json = False,
    seed: Seed = 0,
    *,
    tables: TableOptions,
) -> None:
    """What a saved trader or exit agent does at the last close."""
    from riskpath import trade
    from riskpath.report.exits import exit_signal_page
    from riskpath.report.trading import signal_page

    check_files(None, [model, *(files or []), input_file], report)
    *sources, inputs = tables.apply(*(files or []), input_file)
    found = trade.signal(model, sources or None, input_file=inputs, entry_date=entry_date, entry_price=entry_price)
    page = partial(signal_page, found) if isinstance(found, trade.Signal) else partial(exit_signal_page, found)
    present(found.summary, page, as_json, report)


@app.command()
@grouped
def experiment(
    name: Annotated[str, typer.Argument(help="artificial, heavy-tails, portfolio, sdr, sp500 or gbpusd.")],
    file: Annotated[Path | None, typer.Argument(help="The prices, for the last two.")] = None,
    runs: Annotated[int | None, _option("N", "How many series or seeds.")] = None,
    *,
    tables: TableOptions,
    output: Output,
    running: Spread,
) -> None:
    """One of the experiments in Moody's talk on direct reinforcement."""
    from riskpath import trade
    from riskpath.report.trading import experiment_page

    output.check([file])
    with running.workers("Running") as workers:
        found = trade.experiment(name, tables.apply(file)[0], runs=runs, seed=output.seed, workers=workers)
    output.deliver(found, partial(experiment_page, found))
