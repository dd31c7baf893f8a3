"""The entry point: finds the command, and turns failures into one line and an exit status."""

import logging
import sys
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from prparty import __version__
from prparty.cli import commands
from prparty.cli.status import Status, describe_failure, status_of_error
from prparty.reports.text import inert_line
from prparty.runtime.errors import PrPartyError
from prparty.runtime.interpreter import collect_rarely, exit_quickly, log_only_when_debugging


def _show_version(asked: bool) -> None:
    if asked:
        print(f"prparty {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Review a code change with a party of six, or have a council of five score it."""


def _application(arguments: list[str]) -> typer.Typer:
    """With a command named, only that one is imported."""
    application = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    application.callback()(_root)
    names = sorted(file.stem for file in Path(commands.__file__).parent.glob("[!_]*.py"))
    for name in [name for name in names if name in arguments[:1]] or names:
        application.command(name)(getattr(import_module(f"{commands.__name__}.{name}"), name))
    return application


def main() -> None:
    collect_rarely()
    log_only_when_debugging()
    with exit_quickly():
        try:
            _application(sys.argv[1:])(prog_name="prparty")
        except PrPartyError as error:
            print(f"prparty: {inert_line(str(error))}", file=sys.stderr)
            sys.exit(status_of_error(error))
        except SystemExit as error:
            if isinstance(error.__context__, BrokenPipeError):  # the libraries' status for it would read as a verdict
                sys.exit(Status.INCOMPLETE)
            raise
        except Exception as error:
            logging.exception("internal failure")
            print(f"prparty: {describe_failure(error)}", file=sys.stderr)
            sys.exit(Status.INCOMPLETE)
