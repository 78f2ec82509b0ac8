"""Jobs for workers."""

import os
import time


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
