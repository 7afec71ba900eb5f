"""Compile and run: the JIT, atomics, the thread team, phase timing."""
