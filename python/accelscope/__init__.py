"""`open` reads profiles (docs/python.md), and `dump` captures a PyTorch model's tensors (docs/dump.md)."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Literal

from accelscope._library import Config, DumpError, DumpWarning, Path

if TYPE_CHECKING:
    import torch

    from accelscope._core import Error
    from accelscope._profile import Profile, ProfileWarning, open
    from accelscope._table import Table
    from accelscope._torch.capture import ModelCapture

__all__ = ["DumpError", "DumpWarning", "Error", "Profile", "ProfileWarning", "Table", "dump", "open"]

# A job that only captures tensors loads none of the readers' libraries.
_LOADED_ON_USE = {
    "Error": "_core",
    "Profile": "_profile",
    "ProfileWarning": "_profile",
    "Table": "_table",
    "open": "_profile",
}


def __getattr__(name: str) -> object:
    if name not in _LOADED_ON_USE:
        raise AttributeError(f"module 'accelscope' has no attribute '{name}'")
    return getattr(importlib.import_module(f"accelscope.{_LOADED_ON_USE[name]}"), name)


def dump(
    model: torch.nn.Module,
    config: Config | None = None,
    *,
    path: Path | None = None,
    level: Literal["module", "operator"] | None = None,
    name: str | None = None,
    max_disk_bytes: int = 0,
) -> ModelCapture:
    """Captures the model's forward and backward passes within a `with` block.

    `config` is an acl.json, as a path or a dictionary; without one, every tensor is kept. `path` is a folder
    in place of its dump_path. `level` is "operator" by default if its dump_op_switch is on, and otherwise
    "module". `name` is the model's name in the configuration, by default that of its class.

    Each call of the model begins a step, counted from 0. Later blocks with the same folder and
    configuration go on with the same capture.
    """
    from accelscope._torch.capture import ModelCapture  # It imports PyTorch, which is slow.

    return ModelCapture(model, config, path, level, name, max_disk_bytes)
