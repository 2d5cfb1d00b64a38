"""`riskpath retire`."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from riskpath.cli.output import Json, Report, Seed, check_files, check_outputs, present, progress_bar, say
from riskpath.errors import InputError, warn
from riskpath.files.disk import PathLike
from riskpath.files.export import is_table_path, write_table

if TYPE_CHECKING:
    from riskpath.retire import Advice, Plan

app = typer.Typer(no_args_is_help=True, help="What to spend and how to invest in retirement.", rich_markup_mode=None)

PlanFile = Annotated[
    Path | None,
    typer.Argument(metavar="[PLAN]", help="A TOML plan. Or give --age and --wealth; or nothing, for an example."),
]
Age = Annotated[str | None, typer.Option(metavar="YEARS", help="Your age.")]
Wealth = Annotated[str | None, typer.Option(metavar="AMOUNT", help="Your savings, before this year's income.")]
Income = Annotated[
    str | None, typer.Option(metavar="AMOUNT", help="A yearly income for life that keeps up with prices.")
]
Sex = Annotated[str | None, typer.Option(metavar="male|female", help="Picks a current mortality table.")]
RiskAversion = Annotated[
    str | None, typer.Option(metavar="NUMBER", help="From 1 (bold) to 8 (very cautious); 3 unless given.")
]


@app.command()
def plan(
    file: PlanFile = None,
    age: Age = None,
    wealth: Wealth = None,
    income: Income = None,
    sex: Sex = None,
    risk_aversion: RiskAversion = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write spending by age and wealth (.csv, .xlsx, .parquet)."),
    ] = None,
    report: Report = None,
    as_json: Json = False,
    seed: Seed = 0,
) -> None:
    """The best spending and stock share, and what each popular rule would cost."""
    from riskpath import retire
    from riskpath.report.retirement import plan_page

    chosen, name, inputs = _plan(file, age=age, wealth=wealth, income=income, sex=sex, risk_aversion=risk_aversion)
    check_files(out, inputs, report)
    with progress_bar("Learning") if retire.needs_learning(chosen) else nullcontext() as progress:
        advice = retire.advise(chosen, seed=seed, progress=progress)
    if out is not None:
        _write_advice(advice, out)
    present(lambda: {"plan": name} | advice.summary(), partial(plan_page, advice, name), as_json, report)


@app.command()
def learn(
    file: PlanFile = None,
    method: Annotated[
        str, typer.Option(metavar="direct|explore", help="A neural network, or trial and error.")
    ] = "direct",
    age: Age = None,
    wealth: Wealth = None,
    income: Income = None,
    sex: Sex = None,
    risk_aversion: RiskAversion = None,
    rounds: Annotated[
        int | None, typer.Option(metavar="N", help="How long to train: 10 for direct; 20 for explore or a household.")
    ] = None,
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep progress here, not in the user cache.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save the model, or its table (.csv, .xlsx, .parquet)."),
    ] = None,
    report: Report = None,
    as_json: Json = False,
    seed: Seed = 0,
) -> None:
    """Learn a policy by simulation, and score it against the optimum. Run it again to resume after an interruption."""
    from riskpath import retire
    from riskpath.report.advice import shortfall
    from riskpath.report.retirement import plan_page
    from riskpath.retire.learners.settings import Settings

    chosen, name, inputs = _plan(file, age=age, wealth=wealth, income=income, sex=sex, risk_aversion=risk_aversion)
    check_outputs(inputs, out, report, checkpoint)
    run = Settings(method=method, rounds=rounds, seed=seed).run_name(chosen)
    with _checkpoint(checkpoint, run) as kept:
        with progress_bar("Learning") as progress:
            learned = retire.learn(chosen, method, rounds=rounds, seed=seed, checkpoint=kept, progress=progress)
        if not learned.succeeded:
            warn(f"learning fell short. {shortfall(learned)}")
        if learned.passes_optimum:
            warn("the learned policy beats the optimum by more than the error of either, so one of them is wrong.")
        if out is not None and is_table_path(out):
            _write_advice(learned, out)
        elif out is not None:
            retire.save_policy(learned, out)
        present(lambda: {"plan": name} | learned.summary(), partial(plan_page, learned, name), as_json, report)


@app.command()
def check(
    spend: Annotated[str, typer.Option(metavar="AMOUNT", help="Spending each year, income included.")],
    file: PlanFile = None,
    age: Age = None,
    wealth: Wealth = None,
    income: Income = None,
    sex: Sex = None,
    stock_share: Annotated[
        str | None, typer.Option(metavar="SHARE", help="The share of savings that you keep in stocks.")
    ] = None,
    history: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Returns to replay, in place of the plan's or the built-in ones."),
    ] = None,
    years: Annotated[
        int | None,
        typer.Option(metavar="N", help="Length of each replay; by default to the age that 1 in 10 reach."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the replay by start year (.csv, .xlsx, .parquet)."),
    ] = None,
    report: Report = None,
    as_json: Json = False,
    seed: Seed = 0,
) -> None:
    """Does this much a year hold? The chance that it does not, when, and a replay through history."""
    from riskpath import retire
    from riskpath.market import read_history
    from riskpath.report.retirement import check_page

    chosen, name, inputs = _plan(file, age=age, wealth=wealth, income=income, sex=sex)
    check_outputs(inputs + ([history] if history else []), out, report)
    replayed = read_history(history) if history else None
    result = retire.check(chosen, spend, stock_share=stock_share, history=replayed, years=years, seed=seed)
    if out is not None:
        write_table(result.replay.table(), out)
    present(lambda: {"plan": name} | result.summary(), partial(check_page, result, name), as_json, report)


@app.command()
def spend(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model saved by `retire learn --out`.")],
    age: Age = None,
    wealth: Wealth = None,
    alive: Annotated[str, typer.Option(metavar="both|self|partner", help="For a couple. --age stays yours.")] = "both",
    as_json: Json = False,
    seed: Seed = 0,
) -> None:
    """Ask a saved model what to spend at an age and wealth."""
    from riskpath import retire
    from riskpath.report.retirement import answer_page
    from riskpath.retire.plan import Question

    saved = retire.load_policy(model)
    now = Question(age=age or saved.plan.age, wealth=wealth or saved.plan.wealth)
    asked: dict[str, Any] = now.model_dump() | {"alive": alive.lower()}
    if saved.plan.household_accounts or saved.plan.annuity:
        warn("savings are taken to be shared among accounts as they were, with no annuity. To be exact, plan again.")
    answer = asked | {
        "spend": saved.spend(**asked),
        "stock_share": saved.stock_share(**asked),
        "actions": saved.actions(**asked),
    }
    present(lambda: answer, lambda full: answer_page(saved.plan, answer), as_json, None)


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 picks a free one.")] = 8765,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="By default, this computer alone.")] = "127.0.0.1",
    browser: Annotated[bool, typer.Option(help="Open the page, if run from a terminal.")] = True,
) -> None:
    """The retirement planner as a private page in your browser."""
    import sys
    import threading
    import webbrowser

    from riskpath import web

    def ready(address: str) -> None:
        print(f"The planner is at {address}\nPress Ctrl-C to stop it.", flush=True)
        if browser and sys.stdout.isatty():
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    web.serve(host, port, ready)


def _write_advice(advice: "Advice", out: Path) -> None:
    from riskpath.retire.sheets import further_sheets

    write_table(advice.table(), out, further_sheets(advice.summary()))


def _plan(file: Path | None, **options: Any) -> tuple["Plan", str, list[Path]]:
    """The plan, its name, and the files that it was read from."""
    from riskpath import retire
    from riskpath.retire.plan_file import EXAMPLE_NAME, read_plan

    given = {key: value for key, value in options.items() if value is not None}
    if file is not None:
        chosen, inputs = read_plan(file, given)
        return chosen, file.name, inputs
    if not given.keys() & {"age", "wealth", "income"}:
        return retire.example().replace(**given), EXAMPLE_NAME, []
    for key in sorted({"age", "wealth"} - given.keys()):
        raise InputError("is needed too, where there is no plan file.", f"--{key}")
    return retire.Plan(**given), "your figures", []


@contextmanager
def _checkpoint(named: Path | None, run: str) -> Iterator[PathLike | None]:
    """Unless the user names a file, progress is kept in their cache until the run has been delivered."""
    from riskpath.learn.training import CachedCheckpoint

    folder = None if named else _cache_folder()
    cached = None if folder is None else CachedCheckpoint(folder / f"{run}.checkpoint")
    try:
        yield named or cached
    except KeyboardInterrupt:
        say("Interrupted. Run the same command again to resume." if named or cached else "Interrupted.")
        raise typer.Exit(130) from None
    if cached is not None:
        with suppress(OSError):
            cached.path.unlink()


def _cache_folder() -> Path | None:
    from platformdirs import user_cache_path

    with suppress(OSError, RuntimeError):
        folder = user_cache_path("riskpath")
        # With no home the path starts with a bare "~", which must not become a folder here.
        if folder.is_absolute():
            folder.mkdir(parents=True, exist_ok=True)
            return folder
    warn("an interrupted run cannot resume, as there is no cache folder. To keep progress, give --checkpoint.")
    return None
