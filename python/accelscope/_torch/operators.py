"""Captures each ATen operator."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from accelscope._library import BACKWARD, FORWARD, INPUT, OUTPUT
from accelscope._torch.recorder import Recorder
from accelscope._torch.scopes import Scope, ScopeHistory

# These write over their first argument, so what it held before means nothing.
_OVERWRITERS = {
    "copy_",
    "fill_",
    "zero_",
    "normal_",
    "uniform_",
    "bernoulli_",
    "random_",
    "exponential_",
    "set_",
}
_SHAPE_ONLY = ("empty", "new_empty", "resize", "_unsafe_view", "record_stream", "sym_", "is_")


@functools.cache
def _describe(operator: Any) -> tuple[bytes, int] | None:
    """Its name and how many arguments to skip, or None for one that computes no value."""
    name = operator.overloadpacket.__name__
    if name == "lift_fresh":
        return b"constant", 1  # A tensor made from Python's numbers, which can be NaN.
    # A collective's result is not there yet when it returns.
    if operator.is_view or name.startswith(_SHAPE_ONLY) or "c10d" in operator.namespace:
        return None
    reads_shape_alone = name.endswith("_like") or name.startswith("new_")
    return name.encode(), int(name in _OVERWRITERS or reads_shape_alone)


class OperatorMode(TorchDispatchMode):
    def __init__(self, recorder: Recorder, history: ScopeHistory):
        super().__init__()
        self._recorder = recorder
        self._history = history

    def __torch_dispatch__(
        self, operator: Any, types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        recorder = self._recorder
        description = None if recorder.is_busy else _describe(operator)
        if description is None:
            return operator(*args, **kwargs)
        kind, skipped = description
        node = torch._C._current_autograd_node()
        scope: Scope | None
        if self._history.open:
            scope = self._history.open[-1]
        else:
            scope = None if node is None else self._history.maker_of(node)
        name = kind if scope is None else scope.name + b"/" + kind
        call = recorder.begin(
            name, kind, b"" if scope is None else scope.aliases, FORWARD if node is None else BACKWARD
        )
        if call is None:
            return operator(*args, **kwargs)
        failure = None
        try:
            recorder.add(
                call, INPUT, (args[skipped:], {key: value for key, value in kwargs.items() if key != "out"})
            )
            result = operator(*args, **kwargs)
            # The optimisers' in-place operators return nothing.
            recorder.add(call, OUTPUT, args[:1] if result is None and kind.endswith(b"_") else result)
            return result
        except Exception as error:
            failure = error
            raise
        finally:
            recorder.end(call, failure)
