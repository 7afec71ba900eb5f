"""Files from `torch.save`, read only through PyTorch's weights-only loader."""

import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..errors import InputError, MissingExtraError
from ..runtime.extras import require
from ..runtime.phases import phase

_FIRST_SAFE_RELEASE = "2.6"  # earlier weights-only loaders can be made to run code: CVE-2025-32434
_CHECKPOINT_KEYS = ("state_dict", "model_state_dict", "model_state", "model")


def read_state(path: Path) -> Mapping[str, Any]:
    with phase("import torch"):
        torch = require("torch", "torch")
    if torch.__version__ < _FIRST_SAFE_RELEASE:  # it compares as a version, not as text
        raise MissingExtraError(f"reading {path} safely needs PyTorch {_FIRST_SAFE_RELEASE} or later")
    try:
        with warnings.catch_warnings(), path.open("rb") as file:
            warnings.simplefilter("ignore")
            state = torch.load(file, map_location="cpu", weights_only=True)
    except Exception as error:  # a damaged file can fail in any way
        named = re.search(r"GLOBAL (\S+)", str(error))
        cause = f"it names {named[1]!r}" if named else "it is damaged, or holds more than tensors"
        raise InputError(
            f"PyTorch's weights-only loader refuses this file: {cause}; save model.state_dict() alone"
        ) from None
    if isinstance(state, Mapping):
        state = next((state[key] for key in _CHECKPOINT_KEYS if isinstance(state.get(key), Mapping)), state)
    if not isinstance(state, Mapping) or not all(torch.is_tensor(value) for value in state.values()):
        raise InputError("this is not a state_dict; save model.state_dict()")
    return state
