"""What becomes of each tensor. Only headers are read."""
