"""Users' text as Home Assistant needs it: in a template and in an entity id."""

import json
import re
import unicodedata

from breathwise.messages.names import short_hash


def template(expression: str) -> str:
    return "{{ " + expression + " }}"


def literal(text: str | list[str]) -> str:
    """Jinja spells strings and lists as JSON does."""
    return json.dumps(text, ensure_ascii=False)


def entity_slug(name: str) -> str:
    """Lower case words. One in a script that has no Latin spelling becomes a hash."""
    letters = (
        each for each in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(each)
    )
    words = re.findall(r"[^\W_]+", "".join(letters))
    return "_".join(word if word.isascii() else short_hash(word) for word in words)
