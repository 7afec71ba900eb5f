import time
from typing import Any

import click

from .. import _IMPORTED_AT
from . import flags, printing


@click.command()
@flags.common
def methods(as_json: bool, **_shared: Any) -> None:
    """List every pre-processing method."""
    from ..measure.environment import environment
    from ..preprocess import registry

    steps = registry.methods()
    if as_json:
        fields = ("name", "family", "method", "parameters", "lossless", "summary")
        listed = [{field: getattr(step, field) for field in fields} for step in steps]
        phases = [{"name": "start-up", "seconds": time.perf_counter() - _IMPORTED_AT}]
        click.echo(printing.to_json({"methods": listed, "phases": phases, "environment": environment()}))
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
