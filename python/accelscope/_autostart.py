"""Run at Python's start if ACCELSCOPE_DUMP is set. It waits for the program to import PyTorch."""

from __future__ import annotations

import importlib.abc
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType


class _AfterTorch(importlib.abc.MetaPathFinder):
    def __init__(self, config: str):
        self._config = config
        self._is_looking = False

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if fullname != "torch" or self._is_looking:
            return None
        self._is_looking = True
        try:
            spec = importlib.util.find_spec(fullname)
        finally:
            self._is_looking = False
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_and_install(module: ModuleType) -> None:
            execute(module)
            from accelscope._torch.everywhere import install

            install(self._config)

        spec.loader.exec_module = execute_and_install  # type: ignore[method-assign]
        return spec


def start() -> None:
    is_started = any(isinstance(finder, _AfterTorch) for finder in sys.meta_path)
    if not is_started and (config := os.environ.get("ACCELSCOPE_DUMP")):
        sys.meta_path.insert(0, _AfterTorch(str(Path(config).absolute())))
