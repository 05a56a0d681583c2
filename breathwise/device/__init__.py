"""The daemon: `run_daemon(DaemonConfig(port=...), stop)` is what `breathwise run` calls."""

from breathwise.device.config import DaemonConfig
from breathwise.device.daemon import run_daemon

__all__ = ["DaemonConfig", "run_daemon"]
