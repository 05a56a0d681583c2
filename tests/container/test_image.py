"""The image and the compose file, with buildah in place of a Docker engine: make test-container."""

import json
import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.processes import Background
from tests.support.supervisor import TOKEN, supervisor
from tests.support.waiting import free_port, wait_until

pytestmark = [
    pytest.mark.skipif("BREATHWISE_TEST_CONTAINER" not in os.environ, reason="make test-container"),
    pytest.mark.timeout(1800),
]
ROOT = Path(__file__).parents[2]
ISOLATED = ("--isolation", "chroot")


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class Images:
    """A store of its own, whose base is a minimal Debian with Python, made here rather than pulled."""

    def __init__(self, folder):
        self.command = [
            "buildah",
            "--root",
            str(folder / "store"),
            "--runroot",
            str(folder / "run"),
            "--storage-driver",
            "vfs",
        ]
        packages = "--include=python3,python3-venv,ca-certificates,tzdata"
        run("debootstrap", "--variant=minbase", packages, "bookworm", folder / "debian")
        for package in (folder / "debian/var/cache/apt/archives").glob("*.deb"):
            package.unlink()
        base = self.buildah("from", "scratch")
        self.buildah("add", base, folder / "debian", "/")
        self.buildah("config", "--env", "PATH=/usr/sbin:/usr/bin:/sbin:/bin", base)
        self.buildah("commit", "--rm", base, "base")

    def buildah(self, *arguments):
        return run(*self.command, *arguments)

    def build(self, name, *flags):
        """Gives a container of the image, and the image's configuration."""
        trusted = ("--volume", "/etc/ssl/certs:/etc/ssl/certs:ro", "--build-arg", "BASE=base")
        self.buildah(
            "build",
            *ISOLATED,
            "--format",
            "docker",
            "--pull-never",
            *trusted,
            *flags,
            "--tag",
            name,
            ROOT,
        )
        configuration = json.loads(self.buildah("inspect", "--type", "image", name))["Docker"]["config"]
        return self.buildah("from", "--pull-never", name), configuration

    @contextmanager
    def running(self, container, command, data_dir, **variables):
        # Under chroot, /dev/shm is the host's own.
        variables["BREATHWISE_ALIVE_FILE"] = "/shm/breathwise-alive"
        flags = [flag for name, value in variables.items() for flag in ("--env", f"{name}={value}")]
        shared = data_dir.with_name("shm")
        shared.mkdir()
        shared.chmod(0o1777)
        volumes = ("--volume", f"{data_dir}:/data", "--volume", f"{shared}:/shm")
        arguments = ("run", *ISOLATED, *volumes, *flags, container, "--", *command)
        with Background(*arguments, launcher=self.command, process_group=0) as process:
            try:
                yield process
            finally:
                for pid in [*descendants(process.process.pid), process.process.pid]:
                    os.kill(pid, signal.SIGKILL)


def descendants(pid):
    children = [
        int(child)
        for path in Path(f"/proc/{pid}/task").glob("*/children")
        for child in path.read_text().split()
    ]
    return [each for child in children for each in (*descendants(child), child)]


def python_users(process):
    pids = [
        pid
        for pid in descendants(process.process.pid)
        if b"python" in Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")[0]
    ]
    return {Path(f"/proc/{pid}/status").read_text().partition("Uid:")[2].split()[0] for pid in pids}


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    return Images(tmp_path_factory.mktemp("images"))


@pytest.fixture(scope="module")
def plain(images):
    container, configuration = images.build("breathwise")
    print(f"\nThe image: {images.buildah('images', '--format', '{{.Size}}', 'breathwise')}")
    return container, configuration


@pytest.fixture
def data_dir(tmp_path):
    (folder := tmp_path / "data").mkdir()
    os.chown(folder, 1000, 1000)
    return folder


def test_variables_alone_make_it_publish_as_no_root_and_report_itself_healthy(
    images, plain, data_dir, broker, subscriber, start
):
    container, configuration = plain
    port = start(Background("emulate", "--speed", 20, "--listen", "127.0.0.1:0")).first_line()
    variables = {"BREATHWISE_PORT": port, "BREATHWISE_BROKER": broker.url, "BREATHWISE_DEVICE_ID": "desk"}
    command = configuration["Entrypoint"] + configuration["Cmd"]
    alive, (_, check) = data_dir.with_name("shm") / "breathwise-alive", configuration["Healthcheck"]["Test"]

    def is_healthy():
        return not subprocess.run(
            ["sh", "-c", check], env=os.environ | {"BREATHWISE_ALIVE_FILE": str(alive)}, capture_output=True
        ).returncode

    assert not is_healthy()
    with images.running(container, command, data_dir, **variables) as daemon:
        subscriber.wait_for("reading", lambda reading: reading["rate_bpm"])
        assert python_users(daemon) == {"1000"}
        assert is_healthy()
        assert subscriber.command("label", label="calm", last_s=20)["ok"]
        assert subscriber.command("retrain")["ok"]
        subscriber.wait_for("health", lambda health: health["retraining"])
    os.utime(alive, (0, 0))
    assert not is_healthy()


def composed(**variables):
    return json.loads(
        run("docker-compose", "config", "--format", "json", cwd=ROOT, env=os.environ | variables)
    )


def test_the_compose_file_simulates_only_without_a_radar_and_says_so(
    images, plain, data_dir, broker, subscriber
):
    named = composed(RADAR_DEVICE="/dev/ttyUSB0")["services"]["daemon"]
    assert named["environment"]["BREATHWISE_PORT"] == "/dev/ttyUSB0"
    daemon = composed()["services"]["daemon"]
    command = [word.replace("$$", "$") for word in daemon["entrypoint"] + daemon["command"]]
    variables = {name: value or "" for name, value in daemon["environment"].items()}
    with images.running(plain[0], command, data_dir, BREATHWISE_BROKER=broker.url, **variables) as running:
        wait_until(
            lambda: any(each["sensor"]["simulated"] for each in subscriber.heard("health", "simulated")),
            lambda: running.log,
        )
        assert "SIMULATED" in running.output
    assert not list(data_dir.iterdir())


def test_built_by_the_supervisor_it_reads_roots_options_and_then_gives_up_root(
    images, plain, tmp_path, broker, subscriber, start
):
    container, configuration = images.build("app", "--build-arg", "BUILD_ARCH=amd64")
    (data_dir := tmp_path / "data").mkdir()
    port = start(Background("emulate", "--speed", 20, "--listen", "127.0.0.1:0")).first_line()
    (data_dir / "options.json").write_text(json.dumps({"serial_port": port, "device_id": "desk"}))
    (data_dir / "options.json").chmod(0o600)
    api = start(supervisor({"host": "127.0.0.1", "port": broker.port}))
    command = [
        *configuration["Entrypoint"],
        *configuration["Cmd"],
        "--supervisor",
        api,
        "--listen",
        f"127.0.0.1:{free_port()}",
    ]
    with images.running(container, command, data_dir, SUPERVISOR_TOKEN=TOKEN) as app:
        subscriber.wait_for("reading", lambda reading: reading["rate_bpm"])
        assert python_users(app) == {"1000"}
