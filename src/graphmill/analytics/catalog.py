"""Which algorithms there are, read from their files without importing them, so that help is instant.

Each subfolder is a group. Each file in it is one algorithm, named as its function is, unless the file's
name starts with an underscore. The files are reached through pkgutil, as they may be in a zip file.
"""

import ast
import functools
import inspect
import os
import pkgutil
import re
from typing import Any, NamedTuple

_OPTION = re.compile(r"^    (\w+): (.*(?:\n        .*)*)", re.MULTILINE)


class Option(NamedTuple):
    """A parameter after the graph. `types` are the members of its annotation, as they are written."""

    types: list[str]
    is_required: bool
    default: Any
    help: str


class Description(NamedTuple):
    function: str
    text: str  # the docstring, up to its `Args:`
    options: dict[str, Option]
    aliases: tuple[str, ...]

    @property
    def summary(self) -> str:
        return self.text.partition("\n")[0]


def _find_files() -> dict[str, tuple[str, str]]:
    """By algorithm, its group and its file's path within this package."""
    here = os.path.dirname(__file__)
    return {
        module.name.replace("_", "-"): (group.name, f"{group.name}/{module.name}.py")
        for group in pkgutil.iter_modules([here])
        if group.ispkg
        for module in pkgutil.iter_modules([os.path.join(here, group.name)])
        if module.name[0].isalpha()
    }


_FILES = _find_files()
NAMES = tuple(_FILES)  # as the command line spells them


def group_of(name: str) -> str:
    return _FILES[name][0]


def groups() -> dict[str, list[str]]:
    return {group: [name for name in NAMES if group_of(name) == group] for group in map(group_of, NAMES)}


def _declared_function(path: str) -> ast.FunctionDef:
    """Only the text from the decorator to the end of the docstring is parsed, which is far quicker."""
    source = (pkgutil.get_data(__package__, path) or b"").decode()
    if (start := source.find("\n@algorithm(")) < 0:
        raise ImportError(f"{path} declares no algorithm; start its name with _ if it only serves others")
    end = source.index('"""', source.index('"""', start) + 3) + 3
    function = ast.parse(source[start:end], path).body[0]
    assert isinstance(function, ast.FunctionDef)
    return function


def _members(annotation: ast.expr | None) -> list[str]:
    if isinstance(annotation, ast.BinOp):
        return _members(annotation.left) + _members(annotation.right)
    if isinstance(annotation, ast.Constant):
        return ["None"]
    return [annotation.id] if isinstance(annotation, ast.Name) else []


def _options(arguments: ast.arguments, helps: dict[str, str]) -> dict[str, Option]:
    parameters = arguments.args + arguments.kwonlyargs
    given = arguments.defaults + arguments.kw_defaults
    defaults = [None] * (len(parameters) - len(given)) + given
    return {
        parameter.arg: Option(
            _members(parameter.annotation),
            default is None,
            default and ast.literal_eval(default),
            " ".join(helps.get(parameter.arg, "").split()),
        )
        for parameter, default in zip(parameters[1:], defaults[1:], strict=True)
    }


@functools.cache
def description(name: str) -> Description:
    """What the algorithm's declaration, signature and docstring say."""
    function = _declared_function(_FILES[name][1])
    docstring = inspect.cleandoc(ast.get_docstring(function, clean=False) or "")
    text, _, sections = docstring.partition("\n\nArgs:\n")
    helps = dict(_OPTION.findall(sections.partition("\n\n")[0]))
    declaration = function.decorator_list[0]
    assert isinstance(declaration, ast.Call)
    aliases = next((ast.literal_eval(one.value) for one in declaration.keywords if one.arg == "aliases"), ())
    return Description(function.name, text, _options(function.args, helps), aliases)


def usual_spelling(typed: str) -> str:
    """The algorithm's name that `typed` stands for; or else `typed`, in the style of those names."""
    spelled = typed.lower().replace("_", "-")
    if spelled in _FILES:
        return spelled
    return next((name for name in NAMES if spelled in description(name).aliases), spelled)
