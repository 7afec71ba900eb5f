"""Optional packages."""

import importlib
from types import ModuleType

from ..errors import MissingExtraError

_CAVEATS = {
    "dgl": " (under Python 3.11, and not on Windows)",
    "metis": " (on this platform, that needs a C++ compiler)",
}


def require(module: str, extra: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"this needs {module}, which cannot be imported ({error}); "
            f'install it with: pip install "graphmill[{extra}]"{_CAVEATS.get(extra, "")}'
        ) from None
