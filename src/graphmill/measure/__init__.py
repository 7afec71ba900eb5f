"""Whether pre-processing paid, and on what machine."""
