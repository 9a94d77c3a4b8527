"""What each of Docent's processes sets up first."""

import atexit
import ctypes
import gc
import os
import sys
from contextlib import suppress

from bot.core.logs import set_up_logging


def tune_process() -> None:
    # The models have a thread for each core already, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing and indexing make many objects and little garbage.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # Or the interpreter walks every object once more on its way out.
    # The event loop must not wait long for a worker thread to let go of the interpreter.
    sys.setswitchinterval(0.001)
    set_up_logging()


def settle_process() -> None:
    """Before serving. Collections become small and frequent, and skip what start-up loaded, so none stalls the loop."""
    gc.freeze()
    gc.set_threshold(2000)
    if sys.platform == "linux":
        with suppress(AttributeError):  # glibc keeps what start-up has freed. Other C libraries lack the call.
            ctypes.CDLL(None).malloc_trim(0)
