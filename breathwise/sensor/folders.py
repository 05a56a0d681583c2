from breathwise.sensor.recording import recording_files

__all__ = ["recording_files"]
