"""Flags as GraphStorm's commands take them."""

from collections.abc import Sequence
from typing import Any

import click

_TRUE, _FALSE = ("true", "1"), ("false", "0", "no", "n", "f", "off", "none", "")


class AbbreviatingCommand(click.Command):
    """Takes any unique start of a flag, as argparse does.

    `additions` are the flags that GraphStorm's command lacks. They never make the start of another ambiguous.
    """

    def __init__(self, *arguments: Any, additions: Sequence[str] = (), **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._additions = additions

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        known = {flag: option for option in options for flag in (*option.opts, *option.secondary_opts)}
        spelled, is_value = [], False
        for argument, following in zip(args, [*args[1:], "--"], strict=False):
            flag, equals, value = argument.partition("=")
            if is_value or not flag.startswith("--") or flag == "--":
                spelled.append(argument)
                is_value = False
                continue
            flag = self._in_full(flag, known, has_value=bool(equals) or not following.startswith("--"))
            spelled.append(flag + equals + value)
            is_value = flag in known and not equals and not known[flag].is_flag
        return super().parse_args(ctx, spelled)

    def _in_full(self, flag: str, known: dict[str, click.Option], has_value: bool) -> str:
        """Without a value, `--partition-assignment` is short for the original's flag that ends in `-only`."""
        if flag in known and (has_value or flag not in self._additions):
            return flag
        longer = [name for name in known if name.startswith(flag)]
        matches = [name for name in longer if name not in self._additions] or longer
        if len(matches) > 1:
            raise click.UsageError(f"{flag} could be {' or '.join(matches)}")
        return matches[0] if matches else flag


class _Truth(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    name = "true|false"

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> bool:
        text = str(value).lower()
        if text not in (*_TRUE, *_FALSE):
            self.fail(f"GraphStorm would take {value!r} for false; write true or false", param, ctx)
        return text in _TRUE


TRUTH = _Truth()


def is_true(_context: click.Context, _option: click.Parameter, value: str) -> bool:
    """For a flag with no effect, where no word can mislead."""
    return value.lower() in _TRUE


log_level = click.option(
    "--log-level",
    type=click.Choice(["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"], case_sensitive=False),
    default="INFO",
    help="ERROR hides notices. Default: INFO.",
)
