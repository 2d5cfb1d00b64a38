"""The command line: parse, call one function, present. Commands import what they need, so that help is instant."""

import sys
import warnings
from typing import Annotated

import typer

from riskpath import __version__
from riskpath.cli import mdp, proxy, retire, trade, va
from riskpath.errors import InputError, InputWarning, MissingExtra

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.add_typer(retire.app, name="retire")
app.add_typer(va.app, name="va")
app.add_typer(proxy.app, name="proxy")
app.add_typer(mdp.app, name="mdp")
app.command()(mdp.blackjack)
app.add_typer(trade.app, name="trade")
app.command()(trade.prices)
app.command()(retire.serve)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"riskpath {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Learn financial decisions under risk, and say how good they are."""


def main(arguments: list[str] | None = None) -> None:
    from riskpath.cli.output import say

    with warnings.catch_warnings():
        warnings.simplefilter("default", InputWarning)
        warnings.showwarning = lambda message, *_, **__: say(f"Note: {message}")
        try:
            app(arguments, prog_name="riskpath")
        except (InputError, MissingExtra) as error:
            say(f"Error: {error}")
            sys.exit(2)
