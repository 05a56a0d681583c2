"""What Linux says of a running process."""

from pathlib import Path


def _field(pid, file, name):
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))


def resident_mb(pid):
    return _field(pid, "status", "VmRSS") / 1024


def private_mb(pid):
    """Resident memory without the libraries' code, which is shared and which the kernel can take back."""
    return _field(pid, "status", "RssAnon") / 1024


def written_bytes(pid):
    """Bytes sent toward the storage device, in whole pages."""
    return _field(pid, "io", "write_bytes")


def cpu_s(pid):
    return (
        sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9
    )
