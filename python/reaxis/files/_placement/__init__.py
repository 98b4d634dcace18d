"""Where each result goes, and the check that nothing is lost by that."""
