"""Compares tensors."""
