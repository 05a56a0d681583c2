"""What a user named as DATA, and the examples that it gives for training or for a trained model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from breathwise.errors import InputError, describe_invalid
from breathwise.features import FEATURE_VERSION, FeatureSettings
from breathwise.messages.names import Name
from breathwise.models import Model
from breathwise.trainer.data.examples import Examples, Progress, Source
from breathwise.trainer.data.feature_choice import expand_sets
from breathwise.trainer.data.fingerprints import STORED_PER_SOURCE
from breathwise.trainer.data.from_recordings import DEFAULT_SETTINGS, examples_from_recordings
from breathwise.trainer.data.from_tables import examples_from_tables
from breathwise.trainer.data.gathering import Skipped, open_recordings


@dataclass(frozen=True)
class DataRequest:
    paths: Sequence[Path]
    task: str | None = None
    features: Sequence[str] | None = None
    is_table: bool = False
    label: str | None = None
    group: str | None = None
    rate_hz: float | None = None
    columns: Sequence[str] | None = None
    per_span: bool = False

    def __post_init__(self) -> None:
        try:
            TypeAdapter(Name | None).validate_python(self.task)
        except ValidationError as error:
            raise InputError(f"--task: {describe_invalid(error)}") from error


def load_examples(request: DataRequest, progress: Progress) -> Examples:
    features = None if request.features is None else expand_sets(request.features)
    if request.is_table:
        return examples_from_tables(
            request.paths, label=request.label, group=request.group, task=request.task, features=features
        )
    return _from_recordings(request, request.task, features, DEFAULT_SETTINGS, progress)


def load_unseen_examples(request: DataRequest, model: Model, progress: Progress) -> Examples:
    """The model's own features, from data that it was not trained on."""
    manifest = model.manifest
    task, names = request.task or manifest.task, manifest.feature_names
    if request.is_table:
        examples = examples_from_tables(
            request.paths,
            label=request.label,
            group=request.group,
            task=task,
            features=names,
            coded_like=manifest.features,
        )
    else:
        examples = _from_recordings(request, task, names, _settings_of(model), progress)
    if seen := [source.name for source in examples.sources if _was_seen(source, model, request.is_table)]:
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


def _from_recordings(
    request: DataRequest,
    task: str | None,
    features: Sequence[str] | None,
    settings: FeatureSettings,
    progress: Progress,
) -> Examples:
    skipped = Skipped()
    return examples_from_recordings(
        open_recordings(request.paths, skipped, request.rate_hz, request.columns),
        task=task,
        features=features,
        settings=settings,
        per_span=request.per_span,
        skipped=skipped,
        progress=progress,
    )


def _settings_of(model: Model) -> FeatureSettings:
    manifest = model.manifest
    if manifest.feature_settings is None:
        raise InputError(f"model {model.id} was trained on a feature table; score it on one, with --table")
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


def _was_seen(source: Source, model: Model, is_table: bool) -> bool:
    n_shared = len(source.fingerprints.intersection(model.manifest.fingerprints))
    # Two tables can share a few rows by chance; two signals cannot share a run.
    n_by_chance = STORED_PER_SOURCE // 2 if is_table else 0
    return source.id in model.manifest.sessions or n_shared > n_by_chance
