"""Captures the first model that a process calls, with no change to its code."""

from __future__ import annotations

import atexit
import multiprocessing.util
import os
import warnings
import weakref
from typing import Any

import torch

from accelscope._library import DumpError, DumpWarning
from accelscope._torch.capture import ModelCapture


class _Watcher:
    def __init__(self, config: str):
        self._config = config
        self._capture: ModelCapture | None = None
        self._process = 0
        self._known: weakref.WeakSet[torch.nn.Module] = weakref.WeakSet()

    def notice(self, module: torch.nn.Module) -> None:
        if module in self._known:
            return
        # A transform or a loss has no parameters. A forked data loader has no thread to write with.
        if self._process == 0 and next(module.parameters(), None) is not None:
            self._process = os.getpid()
            self._known.update(module.modules())
            self._start(module)
        elif self._capture is not None and self._process == os.getpid():
            self._known.update(module.modules())
            self._capture.watch(module, type(module).__name__)

    def _start(self, model: torch.nn.Module) -> None:
        try:
            capture = ModelCapture(
                model, self._config, None, os.environ.get("ACCELSCOPE_DUMP_LEVEL") or None, None, 0
            )
        except DumpError as error:
            warnings.warn(f"accelscope: nothing is captured: {error}", DumpWarning, stacklevel=1)
            return
        self._capture = capture.__enter__()
        atexit.register(capture.__exit__)
        # A forked worker skips atexit.
        multiprocessing.util.Finalize(None, capture.__exit__, exitpriority=0)


def install(config: str) -> None:
    """A global hook would come too late: a call has listed its own hooks by then."""
    watcher = _Watcher(config)
    original = torch.nn.Module.__call__

    def call(module: torch.nn.Module, *args: Any, **kwargs: Any) -> Any:
        if not torch.compiler.is_compiling():
            watcher.notice(module)
        return original(module, *args, **kwargs)

    torch.nn.Module.__call__ = call  # type: ignore[method-assign]
