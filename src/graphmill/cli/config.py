"""`--config FILE.toml`: defaults for any flag.

A key at the top applies to each command that has that flag; a table such as `[run]`, to one command.
"""

from pathlib import Path
from typing import Any

import click

from ..errors import InputError, file_error
from ..io.streams import regular_file
from ..runtime.checks import one_of


def _flags(command: click.Command) -> dict[str, click.Option]:
    options = (
        param for param in command.params if isinstance(param, click.Option) and param.name != "config"
    )
    return {flag[2:]: option for option in options for flag in option.opts if flag.startswith("--")}


def _value(context: click.Context, key: str, option: click.Option, given: Any) -> Any:
    values = given if isinstance(given, list) and option.multiple else [given]
    if not all(isinstance(value, str | int | float) for value in values):
        raise InputError(
            f"{key} must be {'a list of plain values' if option.multiple else 'one plain value'}"
        )
    spelled = [str(value) for value in values]  # so that they are checked just as on the command line
    try:
        converted = [option.type.convert(value, None, context) for value in spelled]
    except click.BadParameter as error:
        raise InputError(f"{key}: {error.message}") from None
    return converted if option.multiple else converted[0]


def _defaults(context: click.Context, document: dict[str, Any]) -> dict[str, Any]:
    root = context.find_root().command
    commands = root.commands if isinstance(root, click.Group) else {}
    everywhere = {flag: option for command in commands.values() for flag, option in _flags(command).items()}
    general = {key: value for key, value in document.items() if not isinstance(value, dict)}
    own, defaults = _flags(context.command), {}
    for name, table in [("", general), *(item for item in document.items() if item[0] not in general)]:
        known = _flags(commands[one_of("command", name, commands)]) if name else everywhere
        for key, value in table.items():
            flag = one_of("setting", key.replace("_", "-"), known)
            if flag in own and name in ("", context.command.name):
                defaults[str(own[flag].name)] = _value(context, key, own[flag], value)
    return defaults


def load_config(context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
    if path is not None:
        import tomllib

        try:
            with regular_file(path) as file:
                context.default_map = _defaults(context, tomllib.loads(file.read_text("utf-8-sig")))
        except OSError as error:
            raise file_error(path, error.strerror or str(error)) from None
        except (ValueError, RecursionError) as error:
            raise file_error(path, str(error)) from None
    return path
