"""Moves what releases 0.1.0 and 0.2.0 kept in files of their own into the database, once."""

from pathlib import Path

from breathwise.storage.folder import DataFolder


def open_folder(root: Path) -> DataFolder:
    """The data folder at `root`, in today's format. Every command and the daemon open theirs here."""
    return DataFolder(root)
