"""Weights on disk: safetensors, with a model's settings in the metadata; or PyTorch's own files."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, OutputError, file_error
from ..io.output import Outputs
from ..runtime.arrays import Array
from .torch_files import read_state

_METADATA, _VERSIONS = "graphmill", (1, 2, 3)
_SINCE_VERSION_2 = ("sparsified.", "quantized.")
_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2", "I64": "<i8", "I32": "<i4"}
_TORCH_SUFFIXES = (".pt", ".pth", ".bin", ".ckpt")


def _array(key: str, tensor: dict[str, Any]) -> Array:
    if tensor["dtype"] not in _TYPES:
        raise InputError(f"{key!r} holds {tensor['dtype']}; weights must be F16, BF16, F32 or F64")
    array = np.frombuffer(tensor["data"], _TYPES[tensor["dtype"]])
    if tensor["dtype"] == "BF16":  # the upper half of a float32
        array = (array.astype(np.uint32) << 16).view(np.float32)
    return array.reshape(tensor["shape"])


def _description(content: bytes) -> dict[str, Any]:
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    text = (header.get("__metadata__") or {}).get(_METADATA)
    if text is None:
        return {}
    described = json.loads(text)
    if not (isinstance(described, dict) and isinstance(described.get("settings"), dict)):
        raise ValueError("its graphmill metadata has no settings")
    if described.get("version") not in _VERSIONS:
        raise InputError("a later release of graphmill wrote it; upgrade to read it")
    return described


def _read_safetensors(content: bytes) -> tuple[dict[str, Array], dict[str, Any]]:
    import safetensors

    try:
        tensors = safetensors.deserialize(content)
        return {key: _array(key, tensor) for key, tensor in sorted(tensors)}, _description(content)
    except InputError:
        raise
    except (safetensors.SafetensorError, ValueError, RecursionError) as error:
        raise InputError(f"the safetensors file is damaged ({error})") from None


def read_weights(path: Path) -> tuple[Mapping[str, Any], dict[str, Any]]:
    """The tensors, and what graphmill recorded beside them, if it wrote the file."""
    try:
        with path.open("rb") as file:
            start = file.read(9)
            if start[8:] == b"{" and not start.startswith(b"PK\x03\x04"):
                return _read_safetensors(start + file.read())
        if start.startswith((b"PK\x03\x04", b"\x80")):
            return read_state(path), {}
        hint = "; it is a Git LFS pointer" if start.startswith(b"version h") else ""
        raise InputError(f"this is neither a safetensors file nor one from torch.save{hint}")
    except OSError as error:
        raise file_error(path, error.strerror or str(error)) from None
    except InputError as error:
        raise file_error(path, str(error)) from None


def check_weights_name(path: Path) -> None:
    if path.suffix.lower() in (*_TORCH_SUFFIXES, ".gz", ".bz2", ".xz", ".zst"):
        raise OutputError(f"{path}: weights are written as safetensors; name the file NAME.safetensors")


def write_weights(
    tensors: Mapping[str, Array], described: dict[str, Any], path: Path, inputs: Iterable[str | Path] = ()
) -> None:
    from safetensors.numpy import save

    check_weights_name(path)
    # The lowest that will do, so that an earlier release still reads plain weights.
    version = 2 if any(key.startswith(_SINCE_VERSION_2) for key in tensors) else 1
    version = 3 if "inputs" in described else version
    content = save(dict(tensors), {_METADATA: json.dumps({"version": version, **described})})
    with Outputs(inputs) as outputs, outputs.open(path) as stream:
        stream.write(content)
