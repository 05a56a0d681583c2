"""Every command, by the name in its topic."""

import breathwise.messages.history  # noqa: F401
from breathwise.messages.commands import COMMANDS as COMMANDS
