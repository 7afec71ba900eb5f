from typing import Any

import click

from ..wording import counted
from . import flags, printing
from .status import timed


@click.command()
@click.argument("groups", nargs=-1, metavar="[GROUP]...")
@flags.threads
@flags.common
def precompile(groups: tuple[str, ...], threads: int | None, as_json: bool, **_shared: Any) -> None:
    """Compile kernels now, for a container or a read-only install.

    GROUP is common, algorithms, models, steps or formats. By default it is all of them, which takes some
    minutes. Installing has already compiled the first.

    The kernels go into the installed package, for every user. If that cannot be written, they go into
    your own cache.
    """
    from ..measure.environment import environment
    from ..precompiling import launch

    with timed(threads) as seconds:
        folder = launch.precompile(*groups)
    count = sum(1 for _ in folder.glob("*.kernel"))
    if as_json:
        report = {"folder": str(folder), "count": count}
        click.echo(printing.to_json(printing.with_phases(report, seconds, environment())))
    else:
        click.echo(f"{folder} holds {counted(count, 'kernel')}\n\nTime\n{printing.phase_table(seconds)}")
