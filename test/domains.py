"""DDS domains on this host alone, which no two tests share, even in different runs."""

import fcntl
import random
import tempfile
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def private_domain(monkeypatch, logs):
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
    monkeypatch.setenv("ROS_LOG_DIR", str(logs))
    monkeypatch.delenv("ROS_STATIC_PEERS", raising=False)
    for number in random.SystemRandom().sample(range(1, 101), 100):
        with Path(tempfile.gettempdir(), f"monty-test-domain-{number}").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            monkeypatch.setenv("ROS_DOMAIN_ID", str(number))
            yield
            return
