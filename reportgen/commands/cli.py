"""The command line. Numeric libraries load only once a command has sound input."""

import atexit
import gc
import io
import os
import sys
import warnings
from typing import Annotated

import typer

from reportgen import __version__
from reportgen.commands import releases, studies
from reportgen.errors import InputError

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (studies.example, studies.init, studies.check, studies.build, releases.serve):
    app.command()(command)
for other in (releases.export, releases.verify, releases.diff, releases.pool, studies.schema):
    app.command()(other)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"reportgen {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """Build a report site from one study file and one table. Start with `init`, or with an `example`."""


def main() -> None:
    # Tasks are the unit of parallel work, so the libraries need not start thread pools of their own.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The libraries make a million lasting objects as they load. Searching those for garbage takes a second.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if not sys.warnoptions:  # what a library plans to change is nothing that an author can act on
        warnings.simplefilter("ignore", FutureWarning)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a terminal may not be able to show every column name
    try:
        app(prog_name="reportgen")
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except PermissionError as error:
        if error.filename is None:
            raise
        print(f"Error: no permission to open {error.filename}. Allow access to it and its folders.", file=sys.stderr)
        sys.exit(2)
