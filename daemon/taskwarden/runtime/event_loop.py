"""Runs a process's work on uvloop.

The standard loop allocates 256 KiB for each read of a socket, which leaves a daemon's heap full of holes.
"""

import gc
import os
from collections.abc import Coroutine
from typing import Any, TypeVar

import uvloop

LAST_STANDARD_STREAM = 2

Result = TypeVar("Result")


def run_on_loop(work: Coroutine[Any, Any, Result]) -> Result:
    gc.set_threshold(50_000)  # a batch makes many objects and hardly a cycle
    # libuv looks names up on half of its threads. With its four, two that hang would keep us from the database.
    os.environ.setdefault("UV_THREADPOOL_SIZE", "16")
    # It aborts if a file of its own has the number of a standard stream that our caller closed.
    while (spare := os.open(os.devnull, os.O_RDWR)) <= LAST_STANDARD_STREAM:
        os.set_inheritable(spare, True)
    os.close(spare)
    return uvloop.run(work)
