"""What the operators' errors suggest."""

from ..wording import by_interface


def on_cpu() -> str:
    return by_interface(python='on_device("cpu")', command_line="--device cpu")
