"""`--report FILE.html`: where the page goes, what it pictures, and the command that it quotes."""

import os
import shlex
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from ..errors import OutputError
from ..io.streams import STDIN, STDOUT, is_stdout
from .status import showing_status

if TYPE_CHECKING:
    from ..graph.graph import Graph
    from ..measure.profiles.model import Profile

_SUFFIXES = (".html", ".htm")
_OUTPUT_FLAGS = ("output", "keep")


def _as_typed(value: Any) -> str:
    return {STDIN: "-", STDOUT: "-", Path("-"): "./-"}.get(value, str(value))


def _option_words(option: click.Option, given: Any) -> Iterator[str]:
    if option.is_flag:
        yield from option.opts[-1:] if given else option.secondary_opts[-1:]
        return
    for one in given if option.multiple else [given]:
        yield from (max(option.opts, key=len), _as_typed(one))


def command_line(context: click.Context) -> str:
    """With a config file's settings spelled out as flags, so that the line is enough by itself."""
    arguments: list[str] = []
    options: list[str] = []
    is_open_ended = context.ignore_unknown_options  # its words are another command, which may read the config
    for parameter in context.command.params:
        name, given = str(parameter.name), context.params.get(str(parameter.name))
        if given is None or context.get_parameter_source(name) is ParameterSource.DEFAULT:
            continue
        if not isinstance(parameter, click.Option):
            arguments += map(_as_typed, given if parameter.nargs != 1 else [given])
        elif name != "config" or is_open_ended:
            options += _option_words(parameter, given)
    has_dashes = any(word.startswith("-") and word != "-" for word in arguments)
    words = [*options, "--", *arguments] if has_dashes else [*arguments, *options]
    return shlex.join(["graphmill", str(context.command.name), *words])


class ReportFile:
    """Without a path it checks nothing and keeps no graph alive. Nothing is computed before `write`."""

    def __init__(self, path: Path | None, subject: str) -> None:
        self.path, self._subject = path, subject
        self._pictured: dict[str, Any] = {}

    def check(self, inputs: Iterable[str | Path], outputs: Iterable[Path | None] = ()) -> None:
        """The running command's own outputs need not be named."""
        if self.path is None:
            return
        from ..io.output import check_destination

        if self.path != STDOUT and self.path.suffix.lower() not in _SUFFIXES:
            raise OutputError(f"--report writes a web page; give a name that ends in .html, not {self.path}")
        own = map(click.get_current_context().params.get, _OUTPUT_FLAGS)
        for output in filter(None, [*own, *outputs]):
            if is_stdout(self.path) and is_stdout(output):
                raise OutputError("the report and the output cannot both go to standard output")
            if Path(os.path.realpath(self.path)).is_relative_to(os.path.realpath(output)):
                raise OutputError(f"the report {self.path} cannot be, or lie in, the output {output}")
        check_destination(self.path, inputs)

    def show_original(self, graph: "Graph") -> None:
        self._keep(original=graph.topology, earlier_records=len(graph.history))

    def show_prepared(self, graph: "Graph") -> None:
        self._keep(prepared=graph.topology)

    def show_parts(self, owners: Any) -> None:
        """Each vertex's part, lined up with the prepared graph's ids."""
        self._keep(owners=owners)

    def show_profiles(self, profiles: list["Profile"]) -> None:
        self._keep(profiles=profiles)

    def _keep(self, **pictured: Any) -> None:
        if self.path:
            self._pictured |= pictured

    def write(self, document: Mapping[str, Any], inputs: Iterable[str | Path]) -> None:
        """`document` is what `--json` prints."""
        from ..io.output import write_file
        from ..measure.report.compose import compose
        from ..runtime.phases import phase

        assert self.path
        context = click.get_current_context()
        with showing_status(), phase("report"):
            name, line = str(context.command.name), command_line(context)
            page = compose(name, self._subject, line, document, **self._pictured)
            write_file(self.path, page.encode("utf-8", "backslashreplace"), inputs)
