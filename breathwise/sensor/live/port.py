"""A serial port that is held exclusively and found again under a new name."""

import errno
import os
import termios
from contextlib import suppress
from pathlib import Path

import serial

from breathwise.errors import InputError
from breathwise.sensor.live.link import SensorLink

# udev's names for an adapter by its socket and by its make. Both outlive a change from ttyUSB0 to ttyUSB1.
STABLE_NAME_FOLDERS = (Path("/dev/serial/by-path"), Path("/dev/serial/by-id"))
PSEUDO_TERMINALS = Path("/dev/pts")

_IN_USE = "another program is reading it; stop the other daemon, serial monitor or login console"
_CAUSES = {
    errno.ENOENT: "there is no such port; plug the radar in, and run `breathwise probe` to list the ports. "
    "A radar on Wi-Fi is written esphome://HOST or socket://HOST:PORT",
    errno.EACCES: "permission denied; run `sudo usermod -aG dialout $USER` and log in again",
    errno.EPERM: "the service's sandbox admits only ttyUSB, ttyACM, ttyAMA and ttyS ports; run `sudo "
    "systemctl edit` on the service, add `DeviceAllow={device} rw` under [Service], and restart it. In a "
    "container, pass the port in with --device",
    errno.EBUSY: _IN_USE,
    errno.EAGAIN: _IN_USE,
}


class UnsupportedBaud(InputError):
    """The adapter or its driver cannot run at that speed."""


def stable_names(device: Path) -> list[Path]:
    links = (link for folder in STABLE_NAME_FOLDERS for link in sorted(folder.glob("*")))
    return [link for link in links if link.resolve() == device]


class Port(SensorLink):
    retry_s = 0.5

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._serial = serial.Serial(exclusive=True)
        self._stable_names: list[Path] = []
        self._has_ended = False

    @property
    def is_open(self) -> bool:
        return bool(self._serial.is_open)

    def fileno(self) -> int:
        return self._serial.fileno()

    def open(self, baud: int | None, wait_s: float | None = None) -> None:
        assert baud is not None
        if self._has_ended:
            raise InputError(f"the emulator on {self.name} has ended; to replug one, start it with --link")
        path = next((name for name in self._stable_names if name.exists()), Path(self.name))
        try:
            self._serial.port, self._serial.baudrate = str(path), baud
            self._serial.open()
        except (OSError, termios.error) as error:
            cause = _CAUSES.get(error.args[0], "it is no working serial port; `breathwise probe` lists those")
            raise InputError(f"cannot open {self.name}: {cause.format(device=path.resolve())}") from error
        except (ValueError, OverflowError) as error:
            raise UnsupportedBaud(f"{self.name} cannot run at {baud} baud; choose another --baud") from error
        self.place = str(path.resolve())
        if not Path(self.name).is_symlink():  # a link that the user chose is followed as it is
            self._stable_names = stable_names(Path(self.place))

    def explain_silence(self) -> str:
        return "sends nothing; check its power and wiring, or run `breathwise probe`"

    def _loss(self) -> OSError:
        # The number of a pseudo-terminal passes to the next one opened, which may be somebody's shell.
        self._has_ended = Path(self.name).parent == PSEUDO_TERMINALS and not os.isatty(self.fileno())
        return OSError(errno.EIO, "it was unplugged, or another program is reading it too")

    def close(self) -> None:
        if self.is_open:
            with suppress(termios.error):  # closing would wait for unsent bytes
                self._serial.reset_output_buffer()
        with suppress(OSError):
            self._serial.close()
