from reaxis.cli.terminal import Commands


def add_commands(commands: Commands) -> None:
    """Register this module's commands."""
