"""The table of commands, and how their errors reach the user."""

import io
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

from fewvos.cli.terminal import FAILED, INTERRUPTED, print_error, show_notices
from fewvos.errors import FewvosError, describe

COMMANDS = (
    "demo",
    "find",
    "segment",
    "watch",
    "fit",
    "threshold",
    "export",
    "score",
    "suggest",
    "ui",
    "evaluate",
    "train",
)  # each is cli/NAME.py's NAME


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit status."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show must not end a run
    show_notices()
    try:
        _app(arguments[0] if arguments else "")(list(arguments), prog_name="fewvos")
    except SystemExit as end:
        return end.code if isinstance(end.code, int) else int(bool(end.code))
    except (FewvosError, OSError) as error:
        print_error(describe(error))
        return FAILED
    except KeyboardInterrupt:
        return INTERRUPTED
    return 0


def _app(first_argument: str) -> typer.Typer:
    app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
    app.callback()(_fewvos)
    for name in [first_argument] if first_argument in COMMANDS else COMMANDS:
        app.command(name)(getattr(import_module(f"fewvos.cli.{name}"), name))
    return app


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("fewvos"))
        raise typer.Exit


def _fewvos(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Show it a few labelled pictures of a class; it segments that class in every frame of other videos."""
