"""What only an array library can do: its tracers, its transforms and its autograd."""
