"""Stored tensors, in one form for all formats."""
