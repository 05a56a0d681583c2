"""Phrases that messages share, and text made safe for a terminal."""


def duration_text(seconds: float) -> str:
    minutes, rest_s = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    parts = [(hours, "h"), (minutes, "min"), (0 if hours else rest_s, "s")]
    return " ".join(f"{count} {unit}" for count, unit in parts if count) or "0 s"


def whose(person: str | None) -> str:
    return "the unnamed person's" if person is None else f"{person}'s"


def printable(text: str) -> str:
    """Spell out control characters, so that text from a file or the network cannot drive the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
