"""What a device, person, task or label may be called."""

import re
import unicodedata
from collections.abc import Iterable
from hashlib import sha256
from typing import Annotated

from pydantic import AfterValidator, StringConstraints

MAX_NAME_LENGTH = 64
TOPIC_SYNTAX = "/+#"
# Joiners, as in Persian and emoji; variation selectors; and the tags of a flag.
_INVISIBLE = re.compile("[\u200c\u200d\ufe00-\ufe0f\U000e0020-\U000e007f]")
_UNPRINTABLE = ("Cc", "Cf", "Cs", "Zl", "Zp")


def person_key(name: str) -> str:
    """The same for every spelling of one name: letter case, Unicode form, joiners and spacing aside."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKD", name).casefold())
    return " ".join(_INVISIBLE.sub("", folded).split())


def is_same_name(one: str, other: str) -> bool:
    """Tasks and labels are compared as people are, so `Stressed` is `stressed`."""
    return person_key(one) == person_key(other)


def known_spelling(name: str, known: Iterable[str]) -> str:
    return next((each for each in known if is_same_name(each, name)), name)


def is_same_person(one: str | None, other: str | None) -> bool:
    """None, for nobody in particular, is only itself."""
    return one is other if one is None or other is None else is_same_name(one, other)


def short_hash(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:6]


def unique_slug(name: str) -> str:
    """A name as part of an id in Home Assistant. A hash stands in for the characters that ids lack."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    return name if plain == name else f"{plain}_{short_hash(name)}"


def person_entity_key(person: str) -> str:
    """The key of a person's own entity in Home Assistant. It spells their name, so deleting them drops it."""
    return f"resting_rate_{unique_slug(person_key(person))}"


def _printable(name: str) -> str:
    # Not `isprintable`, which refuses every character that is newer than this Python.
    visible = _INVISIBLE.sub("", name)
    if not visible.strip() or any(unicodedata.category(each) in _UNPRINTABLE for each in visible):
        raise ValueError("must not hold line breaks or other control characters")
    return name


def _one_topic_level(name: str) -> str:
    if not name.isprintable():
        raise ValueError("must not hold invisible characters, which brokers may refuse in a topic")
    if any(character in name for character in TOPIC_SYNTAX):
        raise ValueError("must not hold / + or #, which have a meaning in MQTT topics")
    return name


Name = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME_LENGTH),
    AfterValidator(_printable),
]
DeviceId = Annotated[Name, AfterValidator(_one_topic_level)]
