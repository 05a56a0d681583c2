"""What the device remembers of its readings, for years. docs/history.md has the definitions."""
