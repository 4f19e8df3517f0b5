"""Derivatives and batches of functions. They are fused, so they take any library's arrays."""
