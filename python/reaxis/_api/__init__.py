"""The array functions. Each is declared here, and runs in the binding's ``call`` folder."""
