"""Keeps text from files and the network from driving the terminal."""


def printable(text: str) -> str:
    """Spell out control characters."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
