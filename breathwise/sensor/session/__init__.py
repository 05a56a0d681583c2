"""The session file: one person's raw samples, baselines and labels."""

from breathwise.sensor.session.file import (
    SessionFile,
    SessionHeader,
    delete_session,
    is_session,
    open_session,
    read_session,
)

__all__ = ["SessionFile", "SessionHeader", "delete_session", "is_session", "open_session", "read_session"]
