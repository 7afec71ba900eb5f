"""The list of commands, and mistakes in a command line, worded like graphmill's other errors."""

import difflib
import os
import sys
from typing import Any

import click

from ..errors import InputError

_PLACEHOLDERS = {click.types.IntParamType: "N", click.types.FloatParamType: "X", click.Path: "FILE"}
# What another command or tool calls a flag. As aliases, these would also be keys of a config file.
_OUR_NAMES = {"--device": "target", "--alpha": "damping", "--num-parts": "parts"}
_CLOSED_PIPE = 141  # what a shell reports of a program that SIGPIPE ended


class Commands(click.Group):
    """Lists its commands in the order given, each with its whole first line."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        for command in self.commands.values():
            command.short_help = " ".join((command.help or "").split("\n\n")[0].split())
            for option in command.params:
                if isinstance(option, click.Option) and option.metavar is None:
                    kinds = (name for kind, name in _PLACEHOLDERS.items() if isinstance(option.type, kind))
                    option.metavar = next(kinds, None)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # as after `| head`. Click would exit with 1, a failed verification
            for stream in (sys.stdout, sys.stderr):  # which Python would try to flush again
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            ctx.exit(_CLOSED_PIPE)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        name, *rest = args
        if name == "help":
            if not rest:
                click.echo(ctx.get_help())
                ctx.exit()
            return self.resolve_command(ctx, [rest[0], "--help"])
        if name not in self.commands and not name.startswith("-") and not ctx.resilient_parsing:
            from ..runtime.checks import one_of

            if command := command_for(name):
                raise InputError(f"{name!r} is not a command; write: graphmill {command} {name} GRAPH")
            one_of("command", name, self.commands)
        return super().resolve_command(ctx, args)


def command_for(workload: str) -> str | None:
    """The command that runs an algorithm or a built-in model of this name."""
    from ..analytics.registry import ALGORITHMS
    from ..gnn.registry import BUILT_IN

    name = workload.lower().replace("_", "-")
    return "run" if name in ALGORITHMS else "infer" if name in BUILT_IN else None


def _name(parameter: click.Parameter) -> str:
    if isinstance(parameter, click.Option):
        return next(flag for flag in parameter.opts if flag.startswith("--"))
    return parameter.human_readable_name


def _synopsis(context: click.Context) -> str:
    """The shortest line that the command accepts."""
    words = [context.command_path]
    for parameter in context.command.params:
        if not isinstance(parameter, click.Option):
            words.append(parameter.make_metavar(context))
        elif parameter.required:
            words += parameter.opts[0], parameter.make_metavar(context)
    return " ".join(words)


def _unknown_flag(flag: str, context: click.Context) -> str:
    options = (one for one in context.command.get_params(context) if isinstance(one, click.Option))
    known = [name[2:] for one in options for name in (*one.opts, *one.secondary_opts) if name[:2] == "--"]
    meant = _OUR_NAMES[flag] if _OUR_NAMES.get(flag) in known else flag.lstrip("-")
    close = difflib.get_close_matches(meant, known, n=1, cutoff=0.7)
    hint = f" (did you mean '--{close[0]}'?)" if close else ""
    return f"unknown flag {flag!r}{hint}; see {context.command_path} --help"


def explained(error: click.ClickException) -> str:
    """One line: the cause, then what to do."""
    context, parameter = getattr(error, "ctx", None), getattr(error, "param", None)
    if context and isinstance(error, click.NoSuchOption):
        return _unknown_flag(error.option_name, context)
    if context and parameter and isinstance(error, click.MissingParameter):
        return f"{_name(parameter)} is missing; write: {_synopsis(context)}"
    if parameter and isinstance(error, click.BadParameter):
        return f"{_name(parameter)}: {error.message.removesuffix('.')}"
    message = error.format_message()
    if context and message.startswith("Got unexpected extra"):
        return f"{message.removeprefix('Got ')}; write: {_synopsis(context)}"
    if message.startswith("Option "):
        return message.removeprefix("Option ").removesuffix(".")
    return message
