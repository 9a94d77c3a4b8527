"""Runs parsers in one reusable child process, so that a bad file costs only itself."""

import importlib
import multiprocessing
import os
import signal
import threading
import time
from contextlib import suppress
from multiprocessing.process import BaseProcess
from typing import Any

from rag.errors import DocentError
from rag.text import shorten


class Worker:
    """The child starts when it is first needed. With `idle_seconds` it ends by itself after so long with no work."""

    def __init__(self, seconds: float, megabytes: int, idle_seconds: float | None = None) -> None:
        self._seconds, self._megabytes, self._idle_seconds = seconds, megabytes, idle_seconds
        self._idle: threading.Timer | None = None
        self._child: tuple[BaseProcess, Any] | None = None  # The pipe's class differs on Windows.
        self._lock = threading.Lock()

    def run(self, module: str, data: bytes, **options: object) -> Any:
        """The result of `read(data, **options)` in `module`."""
        with self._lock:
            try:
                result = self._ask(module, data, options)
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
            process, pipe = child
            process.kill()
            process.join()
            pipe.close()

    def _start(self) -> tuple[BaseProcess, Any]:
        self.stop()
        context = multiprocessing.get_context("spawn")  # Forking is unsafe beside threads.
        pipe, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs,), daemon=True)
        process.start()
        theirs.close()
        self._child = process, pipe
        pipe.recv()  # Starting does not count against the file's time.
        return self._child

    def _ask(self, module: str, data: bytes, options: dict[str, object]) -> Any:
        import psutil  # Memory is polled, as resource limits are missing on Windows and ignored on macOS.

        try:
            process, pipe = self._child if self._child and self._child[0].is_alive() else self._start()
            pipe.send((module, data, options))
            deadline = time.monotonic() + self._seconds
            while not pipe.poll(0.05):
                if time.monotonic() > deadline:
                    raise DocentError(f"reading it took more than {self._seconds:g} seconds")
                if psutil.Process(process.pid).memory_info().rss > self._megabytes * 2**20:
                    raise DocentError(f"reading it took more than {self._megabytes} MB of memory")
            return pipe.recv()
        except (EOFError, OSError, psutil.Error) as error:
            raise DocentError("its parser crashed") from error


def _serve(pipe: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        pipe.send(None)
        while True:
            pipe.send(_read(*pipe.recv()))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _read(module: str, data: bytes, options: dict[str, object]) -> Any:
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
