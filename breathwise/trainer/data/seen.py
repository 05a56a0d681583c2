"""What a model was trained on: how its file records that, and how the data is recognised again."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from breathwise.models import Model
from breathwise.trainer.data.examples import Examples
from breathwise.trainer.data.fingerprints import Source, signal_fingerprints
from breathwise.trainer.data.windows import Span, Windows

# The smallest hashes are a random sample of them.
STORED_PER_TABLE = 16
STORED_PER_SPAN = 4

SpansBySession = Mapping[str, Sequence[tuple[float, float]]]


def stored_fingerprints(examples: Examples) -> list[str]:
    if examples.windows is None:
        return [each for table in examples.sources for each in sorted(table.fingerprints)[:STORED_PER_TABLE]]
    return [each for span in examples.windows.spans for each in sorted(span.fingerprints)[:STORED_PER_SPAN]]


def stored_spans(spans: Iterable[Span]) -> SpansBySession:
    extents_s = defaultdict(list)
    for span in spans:
        extents_s[span.session].append(span.extent_s)
    return extents_s


def _overlaps(span: Span, others: SpansBySession) -> bool:
    start_s, end_s = span.extent_s
    return any(other[0] < end_s and start_s < other[1] for other in others.get(span.session, ()))


def knows_source(model: Model, source: Source) -> bool:
    """Whether the model was trained on any of it, under this name or another."""
    manifest = model.manifest
    if source.id in manifest.sessions:
        return True
    if source.recording is None:
        # Two tables can share a few rows by chance; two signals cannot share a run.
        return len(source.fingerprints.intersection(manifest.fingerprints)) > STORED_PER_TABLE // 2
    if manifest.spans is None and manifest.fingerprints:
        # Such a model's fingerprints are of whole recordings, labelled or not.
        return not signal_fingerprints(source.recording.chunks()).isdisjoint(manifest.fingerprints)
    return not source.fingerprints.isdisjoint(manifest.fingerprints)


def are_unseen(model: Model, windows: Windows) -> list[bool]:
    """Whether each span is new to the model. What cannot be told apart counts as seen."""
    known = {source.id for source in windows.sources if knows_source(model, source)}
    trained, fingerprints = model.manifest.spans, frozenset(model.manifest.fingerprints)

    def is_new(span: Span) -> bool:
        if span.session not in known:
            return True
        if trained is None or _overlaps(span, trained):
            return False
        can_be_told_apart = bool(span.fingerprints) or span.session in trained
        return can_be_told_apart and span.fingerprints.isdisjoint(fingerprints)

    return list(map(is_new, windows.spans))
