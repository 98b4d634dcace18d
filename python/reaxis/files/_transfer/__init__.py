"""Reads and writes elements, through the C++ engine."""
