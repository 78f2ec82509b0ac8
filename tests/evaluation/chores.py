"""Jobs for workers."""

import os
import signal
import time
from pathlib import Path


def count(stop):
    print("counting")
    yield from range(stop)


def fail(error):
    raise error


def crash():
    os._exit(3)


def linger():
    yield os.getpid()
    time.sleep(120)


def wait_for(path):
    """Give this process's number, and end once there is such a file."""
    yield os.getpid()
    while not os.path.exists(path):
        time.sleep(0.01)
    yield "released"


def save_on_sigterm(path, then_end):
    def save(*_):
        Path(path).touch()
        if then_end:
            raise RuntimeError("Stopped.")

    signal.signal(signal.SIGTERM, save)
    yield os.getpid()
    time.sleep(3600)
