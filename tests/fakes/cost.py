"""Measures work for the tests that compare a small input with a large one."""

import gc
import time


def cpu_seconds(work):
    """Other processes do not add to it, nor does a collection of what other tests left."""
    gc.disable()
    try:
        start = time.thread_time()
        work()
        return time.thread_time() - start
    finally:
        gc.enable()
