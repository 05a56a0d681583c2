"""Sends one command to many devices, signed for each."""

from base64 import b64encode
from collections.abc import Sequence
from functools import partial

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from breathwise.errors import InputError
from breathwise.messages.commands import Command, Deploy, RollBack, SignedCommand
from breathwise.messages.remote import MAX_UNANSWERED_COMMANDS, CommandError, CommandResult, Remote
from breathwise.messages.signing import sign

# Each device gets its own copy, so this bounds what we and the broker hold at once.
BYTES_PER_ROUND = 50_000_000


def deployment(model_content: bytes) -> SignedCommand:
    """Make the command that `send_to_each` will sign."""
    return Deploy.new(model=b64encode(model_content).decode(), run="", signature="")


def rollback(task: str, person: str | None = None) -> SignedCommand:
    """Make the command that `send_to_each` will sign."""
    return RollBack.new(task=task, person=person, run="", signature="")


def send_to_each(
    remote: Remote, command: Command, key: Ed25519PrivateKey | None, devices: Sequence[str]
) -> dict[str, CommandResult | CommandError]:
    """Return each device's result or error. Without `devices`, all that are online are meant."""
    online = remote.roll_call(devices)
    outcomes: dict[str, CommandResult | CommandError] = {
        device: CommandError(device, "it is not online") for device in devices or online
    }
    if not outcomes:
        raise InputError("no device is online; start one with: breathwise run")

    def seal(device: str, final: Command) -> Command:
        if key and isinstance(final, SignedCommand):
            return sign(final.model_copy(update={"run": online[device].run}), device, key)
        return final

    reachable = [device for device in outcomes if device in online]
    per_round = min(max(1, BYTES_PER_ROUND // len(command.to_bytes())), MAX_UNANSWERED_COMMANDS)
    for start in range(0, len(reachable), per_round):
        pending = {
            device: remote.submit(device, command, seal=partial(seal, device))
            for device in reachable[start : start + per_round]
        }
        for device, outcome in pending.items():
            try:
                outcomes[device] = outcome.result()
            except CommandError as error:
                outcomes[device] = error
    return outcomes
