"""A serial terminal's log as a table: time stamps, `name:value` pairs, and messages in between."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from breathwise.sensor.delimited import HEAD_LINES, Delimited, Row, read_lines

STAMP = "stamp"
ABSENT = " "  # neither a number nor a missing one, so a row without its signal is no sample
MAX_RARITY = 20  # a layout this many times rarer than the commonest is a message, or torn
MAX_REMARKS = 3  # so few different texts, such as `trial 1`, are no measurement

_DATE, _ZONE = r"(?:[\w./ -]{8,12}[ T])?", r"(?: ?UTC|Z|[-+]\d\d:?\d\d)?"
_STAMP = re.compile(rf"[\[(]?{_DATE}(\d\d?:\d\d:\d\d)(?:[.:](\d+)|,(\d{{3}})(?=[ \]]))?( ?[AP]M)?{_ZONE}")
_NUMBER = r"([-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|nan\b))"
_PAIR = rf"\b([^\W\d][\w ]{{0,40}}?(?:[(\[]\w+[)\]])?)\"? *[:=]\s*\"?(?:{_NUMBER}[a-z%]*|(\w+)\b(?! *[:=]))"
_FIELD = re.compile(rf"{_PAIR}|(?<![\d.]){_NUMBER}|(?<=\d[,;])(\w+)\b(?![\w ]{{0,40}}[:=(\[])")
_LOG_START = re.compile(rf"{_STAMP.pattern}(\]| -?>| -?[\d.]+,)|[\w ]+[:=] ")
_NUMBER_IN_TEXT = re.compile(r"(?=.*\d)(.*[^\d\s.,:'()/+\u2212T-]|\([^)]*$)")


@dataclass(frozen=True)
class TerminalLog(Delimited):
    """A serial terminal's log, read as a table.

    A column's key is its name, or its place in a line. Places count only in lines of the `layouts`.
    """

    keys: tuple[str | int, ...] = ()
    layouts: tuple[str, ...] = ()

    def rows(self, from_line: int = 0) -> Iterator[Row]:
        """Stream the rows; a message is one without cells.

        Some boards print one value a line, so a row runs until a key comes again.
        """
        first_line = 0
        values: dict[str | int, str] = {}
        for line, text in islice(enumerate(read_lines(self.path), 1), max(from_line - 1, 0), None):
            layout, fields = _parse(text)
            stamp = fields.pop(STAMP, ABSENT)
            if layout not in self.layouts:
                fields = {key: value for key, value in fields.items() if key in (self.header or ())}
            is_message = bool(layout) and not fields
            if values and (is_message or fields.keys() & values.keys()):
                yield first_line, self._cells(values)
                values = {}
            if is_message:
                yield line, []
            elif fields:
                if not values:
                    first_line, values = line, {STAMP: stamp}
                values |= fields
        if values:
            yield first_line, self._cells(values)

    def _cells(self, values: dict[str | int, str]) -> list[str]:
        return [values.get(key, ABSENT) for key in self.keys]


def as_terminal_log(table: Delimited, chosen: Sequence[str]) -> TerminalLog | None:
    """The file as a log; None if its numbers have cells of their own, as in a table."""
    rows = islice(replace(table, header=None).rows(), HEAD_LINES)
    signs = [_sign_of_log(table, row, chosen) for row in rows]
    if 2 * sum(map(bool, signs)) <= len(signs) or len(set(signs)) <= MAX_REMARKS:
        return None
    lines = [text.strip() for text in islice(read_lines(table.path), HEAD_LINES)]
    parsed = list(map(_parse, lines))
    counts = Counter(layout for layout, fields in parsed if fields.keys() - {STAMP})
    usual = tuple(layout for layout, count in counts.items() if count * MAX_RARITY > max(counts.values()))
    keys = tuple(dict.fromkeys(key for layout, fields in parsed if layout in usual for key in fields))
    titles = tuple(text for text, (layout, _) in zip(lines, parsed, strict=True) if layout not in usual)
    names = _names_of_places([key for key in keys if isinstance(key, int)], titles)
    header = tuple(key if isinstance(key, str) else names[key] for key in keys)
    return TerminalLog(table.path, len(keys), header, titles=titles, keys=keys, layouts=usual)


def _names_of_places(places: list[int], titles: Sequence[str]) -> dict[int, str]:
    """The names in a header that the board printed, which has one for every place; or else col1, col2."""
    for title in titles:
        text = _STAMP.sub("", title).lstrip("]->#% \t")
        names = re.split(r" *[,;\t] *", text)
        if len(names) == len(places) > 1 and not re.search(r"\b\d|:", text):
            return dict(zip(places, names, strict=True))
    return {place: f"col{place}" for place in places}


def _sign_of_log(table: Delimited, row: Row, chosen: Sequence[str]) -> int | str:
    """What marks a row as a log's: its line if that is sure, its text that holds numbers if it may be, or "".

    Texts are returned so that the caller can tell a few repeated remarks from measurements.
    """
    line, cells = row
    header = table.header or ()
    texts = [c for c in cells if table.number(c) is None and not _STAMP.fullmatch(c.replace(",", "."))]
    plain_places = {str(place) for place, cell in enumerate(cells, 1) if cell not in texts}
    if chosen and {name.partition(":")[0] for name in chosen} <= plain_places:
        return ""
    # --columns counts one more cell than there is, so what looked like a decimal comma separates two.
    has_few_numbers = len(plain_places) == len(cells) <= 2
    is_recounted = table.decimal_mark == "," and has_few_numbers and str(len(cells) + 1) in chosen
    buried_numbers = "".join(filter(_NUMBER_IN_TEXT.match, texts))
    if is_recounted or _LOG_START.match(table.separator.join(cells)) or (buried_numbers and not plain_places):
        return line
    has_header = len(header) >= len(cells) and not re.search(r"[:=] ?\d", " ".join(header))
    return "" if has_header else buried_numbers


def _parse(text: str) -> tuple[str, dict[str | int, str]]:
    """The line's layout, which is what is left without its values, and the values by key."""
    fields: dict[str | int, str] = {}
    text = re.sub(r"(^|(?<=[\d\s,]))(#|//).*", "", text).strip().replace("\u2212", "-")
    if stamp := _STAMP.match(text):
        fields[STAMP], text = f"{stamp[1]}.{stamp[2] or stamp[3] or 0}{stamp[4] or ''}", text[stamp.end() :]
    for place, (name, *values) in enumerate(_FIELD.findall(text), 1):
        fields[name or place] = "".join(values)
    return "".join(_FIELD.sub(r"\1#", text).split()), fields
