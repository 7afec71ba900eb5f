"""The `graphmill` command. Commands import the library only once they run, so that help is instant."""

import atexit
import gc
import sys
from typing import NoReturn

import click

from .. import __version__
from ..errors import GraphmillError, VerificationError
from ..runtime.allowance import total_memory
from ..runtime.memory import amount
from ..wording import naming_flags
from .build import build
from .convert import convert
from .endings import explaining_crashes, unwinding_on_signals
from .export import export
from .gs_partition import gs_partition
from .gs_processing import gs_processing
from .gs_repartition import gs_repartition
from .infer import infer
from .info import info
from .methods import methods
from .partition import partition
from .precompile import precompile
from .prep import prep
from .profile import profile
from .run import run
from .train import train
from .tune import tune
from .usage import Commands, explained

_OBJECTS_PER_COLLECTION = 50_000


@click.group(
    cls=Commands,
    commands=[
        *(info, convert, build, prep, partition, run, infer, train, tune, export, profile, methods),
        precompile,
        *(gs_processing, gs_repartition, gs_partition),
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, prog_name="graphmill")
def cli() -> None:
    """Read a graph, pre-process it, run it fast, and learn whether the pre-processing paid.

    GRAPH is a graph file (plain, gzip, bz2, xz or zstd), a store (NAME.gm), a folder written by build,
    a data set (cora, snap:NAME), or a generator: kron:20, urand:20, grid:1000.

    \b
    Try: graphmill run pagerank kron:20 --prep reorder:dbg --compare
    """


def _fail(message: str, status: int) -> NoReturn:
    click.echo(f"graphmill: {message}", err=True)
    sys.exit(status)


def main(arguments: list[str] | None = None) -> NoReturn:
    """Exit with 0; 1 if a verification fails; 2 for bad input; 130 after Ctrl-C."""
    if arguments is None:  # the process is ours, and its imports make many objects but little garbage
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        atexit.register(gc.freeze)  # spares the last collection
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")  # an id may not fit the terminal's encoding
    try:
        with explaining_crashes(), unwinding_on_signals():
            _run(arguments)
    except GraphmillError as error:
        _fail(f"error: {error}", 2)


def _run(arguments: list[str] | None) -> NoReturn:
    try:
        with naming_flags():
            sys.exit(cli.main(arguments, "graphmill", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(2)
    except click.ClickException as error:
        _fail(f"error: {explained(error)}", 2)
    except (click.Abort, KeyboardInterrupt):
        _fail("interrupted", 130)
    except GraphmillError as error:
        _fail(f"error: {error}", 1 if isinstance(error, VerificationError) else 2)
    except OSError as error:
        _fail(f"error: {error}", 2)
    except MemoryError:
        _fail(f"error: out of memory; this process may use {amount(total_memory())}", 2)
