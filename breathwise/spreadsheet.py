"""Keeps users' text from being run as a formula when a CSV file is opened."""

ESCAPED_STARTS = ("=", "+", "-", "@", "'")


def as_text(cell: str | None) -> str:
    """Spreadsheets take a leading apostrophe to mean plain text."""
    return f"'{cell}" if cell and cell.startswith(ESCAPED_STARTS) else cell or ""


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(ESCAPED_STARTS) else cell
