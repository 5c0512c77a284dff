"""Independent pieces of work, on this machine's cores or on a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from monty_ros.components.settings import Snapshot, adopt, config, snapshot
from monty_ros.components.threads import limit_threads
from monty_ros.errors import MontyError

Job = TypeVar("Job")
T = TypeVar("T")
Map = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]

WORTH_WORKERS = 12.0  # seconds of work left. A worker takes a few to import and load its kernels
CONNECT_SECONDS = 10

_alone = threading.Lock()  # settings and CPU clocks are a whole process's, so threads take turns
_held: ContextVar[Map | None] = ContextVar("workers", default=None)
_at_work = ContextVar("at_work", default=False)


def spread(work: Callable[[Job], T], jobs: Iterable[Job], apart: bool = False) -> Iterator[T]:
    """`map`, wherever the settings `cluster.*` say. With `apart`, no job is done in this process.

    `work` and its jobs are pickled, and see this process's settings. Paths must be absolute. A
    job's result may depend on no other job, as each may be done anywhere, and more than once.
    """
    left, count = [*jobs], config("cluster.workers")
    if _at_work.get():  # a worker has no workers of its own
        yield from map(work, left)
        return
    if not (apart or config("cluster.address") or count > 1 or _held.get()):
        for done in range(len(left) + 1):
            if not left:
                return
            if done < 2:  # the first pays for imports, so it says little of the rest
                start = time.perf_counter()
            elif not count and min(cores(), len(left)) > 1:
                pace = (time.perf_counter() - start) / (done - 1)
                if pace * len(left) > WORTH_WORKERS:
                    break
            yield work(left.pop(0))
    with _workers(len(left)) as run:
        yield from run(partial(_work, snapshot(), work), left)


@contextmanager
def holding_workers(most: int) -> Iterator[None]:
    """Within it, every `spread` uses the same workers."""
    if not config("cluster.address") and (config("cluster.workers") or cores()) == 1:
        yield
        return
    with _workers(most) as run:
        token = _held.set(run)
        try:
            yield
        finally:
            _held.reset(token)


def cores() -> int:
    """That this process may use, as in a container."""
    from loky import cpu_count

    return cpu_count()


@contextmanager
def _workers(most: int) -> Iterator[Map]:
    if held := _held.get():
        yield held
    elif address := config("cluster.address"):
        with _dask(address) as run:
            yield run
    else:
        with _processes(max(min(config("cluster.workers") or cores(), most), 1)) as run:
            yield run


@contextmanager
def _processes(count: int) -> Iterator[Map]:
    """loky's, as those of multiprocessing would each run the user's script again, robot and all."""
    from loky import BrokenProcessPool, ProcessPoolExecutor

    limit_threads()
    patient = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1e15"}  # or it would take a large memory for a leak
    pool = ProcessPoolExecutor(count, initializer=_serve, initargs=[os.getpid()], env=patient)
    try:
        yield pool.map
    except BrokenProcessPool as error:
        raise MontyError(
            f"A worker died. If memory ran out, use fewer --workers. {error}"
        ) from error
    finally:
        pool.shutdown(kill_workers=True)


def _serve(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and never outlives it."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def _dask(address: str) -> Iterator[Map]:
    """The scheduler gives a dead worker's jobs to the others."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise MontyError("A cluster needs Dask. Install the extra `cluster`.") from None
    try:
        client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise MontyError(f"No Dask scheduler answers at {address}: {error}") from error

    def run(work: Callable[[Any], Any], jobs: Sequence[Any]) -> Iterator[Any]:
        return (future.result() for future in client.map(work, jobs, pure=False))

    with client:
        try:
            client.wait_for_workers(1, 6 * CONNECT_SECONDS)
            yield run
        except (KilledWorker, TimeoutError) as error:
            raise MontyError(f"The cluster at {address} cannot do the work: {error}") from error


def _work(settings: Snapshot, work: Callable[[Job], T], job: Job) -> T:
    with _alone:
        adopt(settings)
        _at_work.set(True)
        return work(job)
