"""The real `breathwise` commands, as processes."""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.waiting import PATIENCE_S, wait_until

BREATHWISE = [sys.executable, "-m", "breathwise"]


def breathwise(*arguments, status=0, **options):
    """Run a command to its end and check its exit status."""
    done = subprocess.run([*BREATHWISE, *map(str, arguments)], capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


class Background:
    """A command that keeps running, with its output in files."""

    def __init__(self, *arguments, launcher=BREATHWISE, **options):
        self._folder = tempfile.TemporaryDirectory()
        self._output, self._log = Path(self._folder.name, "output"), Path(self._folder.name, "log")
        with self._output.open("w") as output, self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*launcher, *map(str, arguments)], stdout=output, stderr=log, **options
            )

    @property
    def output(self):
        return self._output.read_text()

    @property
    def log(self):
        return self._log.read_text()

    def first_line(self):
        wait_until(lambda: "\n" in self.output, lambda: f"a first line; the log is {self.log}")
        return self.output.splitlines()[0]

    def wait_for_log(self, text):
        wait_until(lambda: text in self.log, lambda: f"{text!r} in the log, which is {self.log}")

    def stop(self):
        """Send SIGTERM and return the exit status."""
        self.process.terminate()
        return self.process.wait(PATIENCE_S)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self._folder.cleanup()


def daemon(port, broker, data_dir, *flags, device="desk", sensor="text", **options):
    return Background(
        *("run", "--port", port, "--sensor", sensor, "--broker", broker.url),
        *("--device-id", device, "--data-dir", data_dir, *flags),
        **options,
    )


def emulator(link, *flags, speed=50):
    """A text radar at `link`, ready to be opened."""
    running = Background("emulate", "--sensor", "text", "--link", link, "--speed", speed, *flags)
    running.first_line()
    return running


def fill_disk(running):
    """From now on the process can write no byte to any file."""
    resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))


def free_disk(running):
    resource.prlimit(running.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
