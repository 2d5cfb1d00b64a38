"""The command line: parse, call one function, present. Commands import what they need, so that help is instant."""

import sys
import warnings
from typing import Annotated

import typer

from riskpath import __version__
from riskpath.cli import mdp, proxy, retire, trade, va
from riskpath.cli.terminal import checked_standard_output, say
from riskpath.errors import InputError, InputWarning, MissingExtra
from riskpath.files.disk import holding_files, release_files

_FAILED = 2
_OUT_OF_MEMORY = "there is not enough memory for this run. Ask for a smaller one, or use fewer threads."
_SIGNS_OF_NO_MEMORY = ("RESOURCE_EXHAUSTED", "Out of memory", "can't start new thread")
"""JAX and Python's threads raise RuntimeError where others raise MemoryError."""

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
    """Run a command and exit: with status 0 and its result, or with status 2 and one error.

    Parameters
    ----------
    arguments
        The words after ``riskpath``; by default, those of this process.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("default", InputWarning)
        warnings.showwarning = lambda message, *_, **__: say(f"Note: {message}")
        try:
            with checked_standard_output(), holding_files():
                _run(arguments)
        except Exception as error:
            if (message := _explanation(error)) is None:
                raise
            say(f"Error: {message}")
            sys.exit(_FAILED)


def _run(arguments: list[str] | None) -> None:
    try:
        app(arguments, prog_name="riskpath")
    except SystemExit as stop:  # Typer always ends so.
        if not stop.code:
            release_files()
        raise


def _explanation(error: Exception) -> str | None:
    """What to tell the user, or None for a fault in riskpath itself, whose traceback is worth having."""
    if isinstance(error, InputError | MissingExtra):
        return str(error)
    if isinstance(error, MemoryError):
        return _OUT_OF_MEMORY
    if isinstance(error, RuntimeError) and any(sign in str(error) for sign in _SIGNS_OF_NO_MEMORY):
        return _OUT_OF_MEMORY
    if isinstance(error, OSError):
        return f"{error.filename or 'reading or writing failed'}: {error.strerror or error}."
    return None
