"""Optional packages."""

import importlib
from types import ModuleType

from ..errors import MissingExtraError


def require(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"this needs {module}, which cannot be imported ({error}); "
            f'install it with: pip install "graphmill[{extra}]"'
        ) from None
