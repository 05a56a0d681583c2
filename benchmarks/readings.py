"""What the signal benchmarks share."""

import sys
from importlib import import_module
from unittest import mock

from benchmarks.released import released_environment
from tests.support.readings import SETTINGS, load, measure, true_features, true_relative_features

__all__ = ["SETTINGS", "load", "measure", "released_features", "true_features", "true_relative_features"]


def released_features():
    """The last release's `breathwise.features`, to run beside today's in one process."""
    others = {name: module for name, module in sys.modules.items() if name.split(".")[0] != "breathwise"}
    path = [released_environment()["PYTHONPATH"], *sys.path]
    with mock.patch.dict(sys.modules, others, clear=True), mock.patch.object(sys, "path", path):
        return import_module("breathwise.features")
