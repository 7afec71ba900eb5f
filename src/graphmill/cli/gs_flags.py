"""Flags as GraphStorm's commands take them."""

import click

_NEVER_CUT_SHORT = ("--like", "--drop-bad-rows")  # `--l` and `--d` stand for flags of the original


class AbbreviatingCommand(click.Command):
    """Takes any unique start of a flag, as argparse does."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = [param for param in self.get_params(ctx) if isinstance(param, click.Option)]
        known = {flag: option for option in options for flag in (*option.opts, *option.secondary_opts)}
        spelled, is_value = [], False
        for argument in args:
            flag, equals, value = argument.partition("=")
            if is_value or not flag.startswith("--") or flag == "--":
                spelled.append(argument)
                is_value = False
                continue
            longer = [name for name in known if name.startswith(flag) and name not in _NEVER_CUT_SHORT]
            matches = [flag] if flag in known else longer
            if len(matches) > 1:
                raise click.UsageError(f"{flag} could be {' or '.join(matches)}")
            spelled.append((matches[0] if matches else flag) + equals + value)
            is_value = bool(matches) and not equals and not known[matches[0]].is_flag
        return super().parse_args(ctx, spelled)


class _Truth(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    name = "true|false"

    def convert(self, value: object, param: click.Parameter | None, ctx: click.Context | None) -> bool:
        text = str(value).lower()
        if text not in ("true", "1", "false", "0", "no"):
            self.fail(f"GraphStorm would take {value!r} for false; write true or false", param, ctx)
        return text in ("true", "1")


TRUTH = _Truth()
log_level = click.option(
    "--log-level",
    type=click.Choice(["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"], case_sensitive=False),
    default="INFO",
    help="ERROR hides notices. Default: INFO.",
)
