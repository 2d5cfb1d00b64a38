"""`riskpath mdp` and `riskpath blackjack`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from riskpath.cli.options import TableOptions, grouped
from riskpath.cli.output import Output, progress_bar
from riskpath.errors import InputError

app = typer.Typer(
    no_args_is_help=True,
    help="Solve and learn decision processes, and value multi-state models.",
    rich_markup_mode=None,
)

_Discount = Annotated[float, typer.Option(metavar="G", help="What 1 a step later is worth, such as 0.95.")]
_Policy = Annotated[Path | None, typer.Option(metavar="FILE", help="A policy to evaluate: state, action.")]
_Steps = Annotated[int | None, typer.Option(metavar="N", help="Moves to learn from.")]


@app.command()
@grouped
def solve(
    file: Annotated[Path, typer.Argument(help="Columns state, action, next_state, probability, reward.")],
    discount: _Discount,
    method: Annotated[
        str | None,
        typer.Option(metavar="M", help="modified-policy-iteration (the default), policy-iteration or value-iteration."),
    ] = None,
    horizon: Annotated[int | None, typer.Option(metavar="N", help="Stop after this many decisions.")] = None,
    policy: _Policy = None,
    tolerance: Annotated[float | None, typer.Option(metavar="E", help="The largest error allowed in a value.")] = None,
    max_iterations: Annotated[int | None, typer.Option(metavar="N", help="Running out is an error.")] = None,
    *,
    tables: TableOptions,
    output: Output,
) -> None:
    """The best action and the value in every state, with a bound on the error."""
    from riskpath import mdp
    from riskpath.report.decisions import solution_page

    output.check([file, policy])
    process, choices = tables.apply(file, policy)
    job = mdp.solve if policy is None else partial(mdp.evaluate, policy=choices)
    solution = job(
        process, discount=discount, method=method, horizon=horizon, tolerance=tolerance, max_iterations=max_iterations
    )
    output.deliver(solution, partial(solution_page, solution, file.name))


@app.command()
@grouped
def learn(
    file: Annotated[Path, typer.Argument(help="A process to simulate, or a log: state, action, next_state, reward.")],
    discount: _Discount,
    method: Annotated[str, typer.Option(metavar="q-learning|td|evaluate-improve")] = "q-learning",
    policy: _Policy = None,
    truth: Annotated[Path | None, typer.Option(metavar="FILE", help="The true process, to score against.")] = None,
    steps: _Steps = None,
    *,
    tables: TableOptions,
    output: Output,
) -> None:
    """Learn values and a policy from experience alone, and score them against the exact answer."""
    from riskpath import mdp
    from riskpath.report.decisions import learned_page

    output.check([file, policy, truth])
    experience, choices, true_process = tables.apply(file, policy, truth)
    with progress_bar("Learning") as progress:
        learned = mdp.learn(
            experience,
            discount,
            method=method,
            policy=choices,
            truth=true_process,
            steps=steps,
            seed=output.seed,
            progress=progress,
        )
    output.deliver(learned, partial(learned_page, learned, file.name))


@app.command()
@grouped
def reserve(
    file: Annotated[Path | None, typer.Argument(metavar="[MODEL]", help="A TOML file; by default an example.")] = None,
    *,
    output: Output,
) -> None:
    """Annuities, insurances, the premium and reserves of a multi-state model."""
    from riskpath.mdp import multistate
    from riskpath.mdp.multistate.model_file import read_model
    from riskpath.report.decisions import reserves_page

    output.check(read_model(file)[1] if file else [])
    result = multistate.reserves(file or multistate.example_model())
    output.deliver(result, partial(reserves_page, result, file.name if file else "the built-in disability example"))


@grouped
def blackjack(
    method: Annotated[str | None, typer.Option(metavar="exact|q-learning|dqn", help="Exact unless given.")] = None,
    rules: Annotated[str, typer.Option(metavar="plain|sab|natural", help="How a natural is paid.")] = "plain",
    preset: Annotated[str | None, typer.Option(metavar="article", help="The article's settings for dqn.")] = None,
    steps: _Steps = None,
    *,
    output: Output,
) -> None:
    """Solve or learn blackjack, score the strategy exactly, and see what staking can and cannot do."""
    from riskpath.mdp.blackjack import ARTICLE, play
    from riskpath.report.decisions import blackjack_page

    if preset is not None and preset.lower() != "article":
        raise InputError(f"the one preset is article, not {preset!r}.", "--preset")
    output.check([])
    with progress_bar("Playing") as progress:
        strategy = play(
            method or ("dqn" if preset else "exact"),
            rules=rules,
            steps=steps,
            settings=ARTICLE if preset else None,
            seed=output.seed,
            progress=progress,
        )
    output.deliver(strategy, partial(blackjack_page, strategy))
