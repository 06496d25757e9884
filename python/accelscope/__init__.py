"""accelscope's Python side. `dump` captures a PyTorch model's tensors; see docs/dump.md."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from accelscope._library import Config, DumpError, DumpWarning, Path

if TYPE_CHECKING:
    import torch

    from accelscope._torch.capture import ModelCapture

__all__ = ["DumpError", "DumpWarning", "dump"]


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
