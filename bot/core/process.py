"""What each of Docent's processes sets up first."""

import gc
import logging
import os


def tune_process() -> None:
    # The models have a thread for each core already, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing and indexing make many objects and little garbage.
    gc.set_threshold(50_000)
    logging.basicConfig(format="%(message)s")
    for package in ("bot", "rag"):
        logging.getLogger(package).setLevel(logging.INFO)
