"""What the loop knows of the daemon's parts. A new output or command is a `DevicePart`, listed in `Loop`."""

from collections.abc import Awaitable, Callable
from typing import Any, Protocol, TypeVar

from breathwise.messages.commands import Command
from breathwise.messages.part import Part, Report
from breathwise.messages.reports import Reading

Handler = Callable[[Any], Awaitable[Part | None]]
Method = TypeVar("Method", bound=Callable[..., Awaitable[Part | None]])
HealthFields = dict[str, Any]


class Publish(Protocol):
    def __call__(self, leaf: str, report: Report, *, retain: bool = False) -> None: ...


def obeys(*kinds: type[Command]) -> Callable[[Method], Method]:
    """Make a part's method the handler of these commands. What it returns is the ack's `result`."""

    def mark(method: Method) -> Method:
        vars(method)["obeyed"] = kinds
        return method

    return mark


class DevicePart:
    """A part of the daemon. The loop's thread calls these methods, so none of them may wait for long."""

    def take(self, reading: Reading) -> None:
        """Receive each new reading."""

    def tick(self) -> None:
        """Do what has become due. It is called at each turn of the loop."""

    def health(self) -> HealthFields:
        """The fields of `Health` that this part knows. All parts' `counters` and `problems` are merged."""
        return {}

    def forget(self, person_id: str | None) -> None:
        """Another program is deleting data; this is called before it does and after.

        Hand what waits in memory to the disk, and drop whatever names that person. None stands for a span
        of time, or for the unnamed person.
        """

    def close(self) -> None:
        """The daemon is stopping; the disk and the uplink still take work."""

    def handlers(self) -> dict[type[Command], Handler]:
        methods = vars(type(self)).items()
        return {kind: getattr(self, name) for name, each in methods for kind in getattr(each, "obeyed", ())}
