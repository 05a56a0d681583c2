"""What a user named as DATA, and the examples that it gives for training or for a trained model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from breathwise.errors import InputError, describe_invalid
from breathwise.features import FEATURE_SETS, FEATURE_VERSION, FeatureSettings
from breathwise.messages.names import Name
from breathwise.models import Feature, Model
from breathwise.sensor.samples import Recording
from breathwise.status import Activity
from breathwise.trainer.data.examples import Examples, Progress
from breathwise.trainer.data.from_recordings import DEFAULT_SETTINGS, assemble, measure, require_known
from breathwise.trainer.data.from_tables import examples_from_tables
from breathwise.trainer.data.gathering import Skipped, open_recordings
from breathwise.trainer.data.labels import Bins
from breathwise.trainer.data.seen import knows_source
from breathwise.trainer.data.windows import Windows
from breathwise.wording import printable


@dataclass(frozen=True)
class DataRequest:
    """Files and folders, and how to read them. Labels that match `classes` are spelt as those are."""

    paths: Sequence[Path]
    task: str | None = None
    features: Sequence[str] | None = None
    is_table: bool = False
    label: str | None = None
    group: str | None = None
    rate_hz: float | None = None
    columns: Sequence[str] | None = None
    per_span: bool = False
    person: str | None = None
    bins: Bins | None = None
    settings: FeatureSettings = DEFAULT_SETTINGS
    classes: Sequence[str] = ()

    def __post_init__(self) -> None:
        for flag, name in (("--task", self.task), ("--person", self.person)):
            try:
                TypeAdapter(Name | None).validate_python(name)
            except ValidationError as error:
                raise InputError(f"{flag}: {describe_invalid(error)}") from error
        if not self.is_table:
            require_known(self.feature_names or ())

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """`features`, with each set replaced by its members."""
        if self.features is None:
            return None
        return tuple(
            dict.fromkeys(each for name in self.features for each in FEATURE_SETS.get(name, (name,)))
        )

    def as_for(self, model: Model) -> "DataRequest":
        """The model's task and person, unless others were asked for, in windows that it can read."""
        request = replace(self, task=self.task or model.manifest.task, classes=model.manifest.classes)
        if self.is_table:
            return request
        return replace(request, person=self.person or model.manifest.person, settings=_settings_of(model))


def load_examples(request: DataRequest, progress: Progress) -> Examples:
    if request.is_table:
        return _from_tables(request, request.feature_names, progress)
    return assemble(load_windows(request, progress), request.feature_names, request.per_span)


def load_windows(
    request: DataRequest, progress: Progress, recordings: Sequence[Recording] | None = None
) -> Windows:
    """Open and measure the request's recordings.

    `recordings` that are open already stand in for the request's paths.
    """
    skipped = Skipped()
    recordings = recordings or open_recordings(request.paths, skipped, request.rate_hz, request.columns)
    for note in (note for recording in recordings for note in recording.notes):
        progress(printable(note))
    return measure(
        recordings,
        task=request.task,
        person=request.person,
        classes=request.classes,
        bins=request.bins,
        settings=request.settings,
        skipped=skipped,
        progress=progress,
    )


def load_unseen_examples(request: DataRequest, model: Model, progress: Progress) -> Examples:
    """The model's own features, from data that it was not trained on."""
    manifest = model.manifest
    # Whom a personal model is scored on is the user's choice: it may be a stranger.
    request = replace(request.as_for(model), person=request.person)
    if request.is_table:
        examples = _from_tables(request, manifest.feature_names, progress, manifest.features)
    else:
        require_known(manifest.feature_names)
        windows = load_windows(request, progress)
        activities = [each for each in Activity if manifest.answers_during(each)]
        examples = assemble(windows, manifest.feature_names, request.per_span, activities)
    if seen := [source.name for source in examples.sources if knows_source(model, source)]:
        raise InputError(
            f"model {model.id} was trained on {', '.join(dict.fromkeys(seen))}, so its score there would "
            "flatter it; name only newer data, or leave out --model to cross-validate"
        )
    if not set(examples.classes) & set(manifest.classes):
        raise InputError(
            f"{examples.sources[0].name} is labelled {', '.join(examples.classes)}, but model {model.id} "
            f"answers {', '.join(manifest.classes)}; use the same labels, or train a model on these"
        )
    return examples


def _from_tables(
    request: DataRequest,
    features: Sequence[str] | None,
    progress: Progress,
    coded_like: Sequence[Feature] | None = None,
) -> Examples:
    return examples_from_tables(
        request.paths,
        label=request.label,
        group=request.group,
        task=request.task,
        features=features,
        coded_like=coded_like,
        classes=request.classes,
        bins=request.bins,
        progress=progress,
    )


def _settings_of(model: Model) -> FeatureSettings:
    manifest = model.manifest
    if manifest.feature_settings is None:
        raise InputError(
            f"model {model.id} was trained on a feature table, so it cannot read recordings; "
            "score it on a table, with `evaluate --table`"
        )
    if manifest.feature_version != FEATURE_VERSION:
        raise InputError(
            f"model {model.id} uses features of version {manifest.feature_version}, and this release "
            f"computes version {FEATURE_VERSION}; train it again"
        )
    try:
        return FeatureSettings.model_validate(manifest.feature_settings)
    except ValidationError as error:
        raise InputError(
            f"model {model.id} has unusable feature settings ({describe_invalid(error)}); train it again"
        ) from error
