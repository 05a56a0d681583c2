"""The `breathwise` command. Each module here is one subcommand and imports the heavy parts only when run."""

from breathwise.cli.group import main

__all__ = ["main"]
