"""Some 200 seeded faults against the real daemon and Mosquitto. Exits 1 on a lost or misplaced reading."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.common import print_table
from tests.support.faults import FaultRun

N_ROUNDS = 23


def main():
    with TemporaryDirectory() as folder:
        account = FaultRun(Path(folder), seed=1).run(N_ROUNDS)
    print(f"{account.faults.total()} faults, the full disk being {account.disk}: {dict(account.faults)}\n")
    counts = {
        name.removeprefix("n_"): count for name, count in vars(account).items() if name.startswith("n_")
    }
    print_table([name.replace("_", " ") for name in counts], [counts.values()])
    return bool(account.n_lost or account.n_out_of_order)


if __name__ == "__main__":
    sys.exit(main())
