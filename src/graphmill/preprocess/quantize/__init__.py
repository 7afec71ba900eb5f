"""Quantization: features in fewer bits."""
