from typing import Any

import click

from . import flags, printing
from .status import timed


@click.command()
@flags.common
def methods(as_json: bool, **_shared: Any) -> None:
    """List every pre-processing method."""
    from ..measure.environment import environment
    from ..workloads import steps as registry

    with timed() as seconds:
        steps = registry.methods()
    if as_json:
        fields = ("name", "family", "method", "parameters", "lossless", "summary")
        listed = [{field: getattr(step, field) for field in fields} for step in steps]
        click.echo(printing.to_json(printing.with_phases({"methods": listed}, seconds, environment())))
        return
    rows = [
        (
            step.name,
            ",".join(f"{name}={default}" for name, default in step.parameters.items()),
            "lossless" if step.lossless else "lossy",
            step.summary,
        )
        for step in steps
    ]
    click.echo(printing.table([("step", "parameters", "information", "what it does"), *rows], "<<<<"))
