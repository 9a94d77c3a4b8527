"""Runs parsers in one reusable child process, so that a bad file costs only itself.

The child is a fresh interpreter that is spoken to in pickles. Forking is unsafe beside threads, and `multiprocessing`'s
other way runs the caller's script again.
"""

import importlib
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

from rag.errors import DocentError
from rag.text import shorten

_START_SECONDS = 120
_PROGRAM = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import _serve; _serve(int(sys.argv[1]))"


class Worker:
    """The child starts when it is first needed. With `idle_seconds` it ends by itself after so long with no work."""

    def __init__(self, seconds: float, megabytes: int, idle_seconds: float | None = None) -> None:
        self._seconds, self._megabytes, self._idle_seconds = seconds, megabytes, idle_seconds
        self._idle: threading.Timer | None = None
        self._child: subprocess.Popen[bytes] | None = None
        self._pid = 0  # On Windows the child may be a launcher, and this the interpreter under it.
        self._lock = threading.Lock()

    def run(self, module: str, data: bytes, **options: object) -> Any:
        """The result of `read(data, **options)` in `module`."""
        with self._lock:
            try:
                if not self._child or self._child.poll() is not None:
                    self._start()
                result = self._ask((module, data, options), self._seconds)
            except BaseException:
                self.stop()
                raise
            self._stop_when_idle()
        if isinstance(result, DocentError):
            raise result
        return result

    def _stop_when_idle(self) -> None:
        def stop() -> None:
            with self._lock:
                if self._idle is threading.current_thread():  # No work has come since.
                    self.stop()

        if self._idle:
            self._idle.cancel()
        if self._idle_seconds is not None:
            self._idle = threading.Timer(self._idle_seconds, stop)
            self._idle.daemon = True
            self._idle.start()

    def stop(self) -> None:
        child, self._child = self._child, None
        if child:
            with suppress(OSError), child:  # Leaving closes its pipes and waits for it.
                child.kill()

    def _start(self) -> None:
        self.stop()
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, str(os.getpid()), *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._pid = self._child.pid
        self._pid = self._ask(None, _START_SECONDS)  # Starting does not count against the file's time.

    def _ask(self, request: object, seconds: float) -> Any:
        import psutil  # Memory is polled, as resource limits are missing on Windows and ignored on macOS.

        child, deadline = self._child, time.monotonic() + seconds
        assert child
        with ThreadPoolExecutor(1) as thread:  # A pipe has no timeout.
            reply = thread.submit(_exchange, child, request)
            try:
                while not wait([reply], 0.05).done:
                    if time.monotonic() > deadline:
                        raise DocentError(f"reading it took more than {seconds:g} seconds")
                    if psutil.Process(self._pid).memory_info().rss > self._megabytes * 2**20:
                        raise DocentError(f"reading it took more than {self._megabytes} MB of memory")
                return reply.result()
            except (EOFError, OSError, pickle.UnpicklingError, psutil.Error) as error:
                raise DocentError("its parser crashed") from error
            finally:
                if not reply.done():
                    child.kill()


def _exchange(child: subprocess.Popen[bytes], request: object) -> Any:
    assert child.stdin and child.stdout
    pickle.dump(request, child.stdin)
    child.stdin.flush()
    if request is None:  # Start-up hooks, such as sitecustomize, may have printed before the first reply.
        while child.stdout.read(1) not in (b"\0", b""):
            pass
    return pickle.load(child.stdout)


def _serve(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    with suppress(EOFError, OSError, pickle.UnpicklingError), os.fdopen(os.dup(1), "wb") as replies:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # What a parser prints is no reply.
        replies.write(b"\0")
        while True:
            request = pickle.load(sys.stdin.buffer)
            pickle.dump(_read(*request) if request else os.getpid(), replies)
            replies.flush()


def _end_with(parent: int) -> None:
    import psutil

    with suppress(psutil.Error):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def _read(module: str, data: bytes, options: dict[str, object]) -> object:
    try:
        return importlib.import_module(module).read(data, **options)
    except DocentError as error:
        return error
    except ImportError as error:
        return DocentError(f"its parser is not installed ({error})")
    except MemoryError:
        return DocentError("reading it took all the memory")
    except RecursionError:
        return DocentError("it is nested too deeply")
    except Exception as error:  # On broken input, parsers raise anything.
        return DocentError(f"it is damaged ({shorten(str(error), 100) or type(error).__name__})")
