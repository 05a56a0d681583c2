"""Small, plain inputs for tests that are not about breathing itself."""

import io
import json
import zipfile

import numpy as np

from breathwise.models import load_model
from breathwise.sensor.samples import Samples


def wave(start_s, end_s, rate_hz=10, n_channels=1):
    """Fifteen breaths a minute, with a little noise."""
    time_s = np.arange(round(start_s * rate_hz), round(end_s * rate_hz)) / rate_hz
    noise = np.random.default_rng(0).normal(0, 0.02, (len(time_s), n_channels))
    return Samples(time_s, np.sin(2 * np.pi * time_s / 4)[:, np.newaxis] + noise)


def starter_with(replaced_parts=None, **manifest_changes):
    """The starter model's file, with fields of its manifest or whole parts changed."""
    changed = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(load_model("starter").content)) as original,
        zipfile.ZipFile(changed, "w", zipfile.ZIP_DEFLATED) as copy,
    ):
        parts = {name: original.read(name) for name in original.namelist()}
        parts["manifest.json"] = json.dumps(json.loads(parts["manifest.json"]) | manifest_changes)
        for name, content in (parts | (replaced_parts or {})).items():
            copy.writestr(name, content)
    return changed.getvalue()
