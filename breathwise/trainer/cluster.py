"""Where joblib's work runs: on this machine's cores, or on a Dask cluster."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from joblib import parallel_config

from breathwise.errors import InputError

CONNECT_TIMEOUT_S = 10


@contextmanager
def workers(cluster: str | None) -> Iterator[None]:
    """Send every `joblib.Parallel` in the block to the scheduler at `cluster`, or else to local threads."""
    if cluster is None:
        # The kernels release the GIL, and a new process would spend longer importing than fitting.
        with parallel_config(backend="threading", n_jobs=-1), warnings.catch_warnings():
            # The fits silence these themselves, but filters are global, so threads undo each other's.
            warnings.simplefilter("ignore", UserWarning)
            yield
        return
    from distributed import Client

    try:
        client = Client(cluster, timeout=CONNECT_TIMEOUT_S)
    except (OSError, ValueError) as error:
        raise InputError(
            f"--cluster {cluster}: no Dask scheduler answers there ({error}); "
            "start one with `dask scheduler` and give its address, such as tcp://HOST:8786"
        ) from error
    with client:
        if not client.nthreads():
            raise InputError(f"--cluster {cluster} has no workers; start one with `dask worker {cluster}`")
        with parallel_config(backend="dask", n_jobs=-1):
            yield
