"""Every error that graphmill raises on purpose."""

import contextlib
from collections.abc import Iterator


class GraphmillError(Exception):
    """The base of all graphmill errors. Its message is written for the user."""


class InputError(GraphmillError, ValueError):
    """A file, table or argument is wrong. It is also a `ValueError`."""


class LimitError(InputError):
    """The job needs more memory than the process may use, or passes a stated limit."""


class NegativeCycleError(InputError):
    """Shortest paths are undefined. `cycle` has the ids along one such cycle, if one was found."""

    cycle: tuple[int | str, ...] = ()


class OutputError(GraphmillError):
    """A result cannot be written where, or in the format, it was asked for."""


class KernelError(GraphmillError):
    """A function given to an operator is outside the subset, or failed while it ran."""


class DeviceError(GraphmillError):
    """There is no such device or no driver for it, or the job runs only on the CPU."""


class VerificationError(GraphmillError):
    """A result failed its independent check."""


class MissingExtraError(GraphmillError):
    """An optional package is not installed. The message has the install command."""


def file_error(path: object, cause: str, line: int | None = None) -> InputError:
    return InputError(f"{path}: {cause}" if line is None else f"{path}, line {line}: {cause}")


@contextlib.contextmanager
def in_file(path: object) -> Iterator[None]:
    """Names the file in an error from code that sees only its content."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(path)):
            raise
        raise type(error)(f"{path}: {error}") from None
