"""Captures a model, module by module or operator by operator."""

from __future__ import annotations

import contextlib
import functools
import os
import pathlib
import sys
from collections.abc import Mapping
from typing import Any

import torch

from accelscope._library import (
    BACKWARD,
    FORWARD,
    INPUT,
    OUTPUT,
    Config,
    DumpError,
    Path,
    Session,
    read_config,
    setting_in,
)
from accelscope._torch.operators import OperatorMode
from accelscope._torch.rank import rank_of_process
from accelscope._torch.recorder import Recorder, tensors_in
from accelscope._torch.scopes import Scope, ScopeHistory

# Autograd nodes that only pass a gradient on in another shape.
_RESHAPING_NODES = tuple(
    f"{name}Backward"
    for name in (
        "View",
        "UnsafeView",
        "ReshapeAlias",
        "T",
        "Transpose",
        "Permute",
        "Squeeze",
        "Unsqueeze",
        "Alias",
        "Clone",
    )
)

_sessions: dict[tuple[int, bytes | None, pathlib.Path], Session] = {}


def _unwrapped(model: torch.nn.Module) -> torch.nn.Module:
    """So that names are the same with and without data parallelism."""
    if isinstance(model, torch.nn.parallel.DistributedDataParallel):
        inner: torch.nn.Module = model.module
        return inner
    return model


class ModelCapture:
    """What `accelscope.dump` returns."""

    def __init__(
        self,
        model: torch.nn.Module,
        config: Config | None,
        path: Path | None,
        level: str | None,
        name: str | None,
        max_disk_bytes: int,
    ):
        if not isinstance(model, torch.nn.Module):
            raise DumpError(f"the model is a {type(model).__name__}. Pass a torch.nn.Module.")
        if level not in (None, "module", "operator"):
            raise DumpError(f'level cannot be {level!r}. It takes "module" or "operator".')
        text = read_config(config)
        file = pathlib.Path(
            path or setting_in(text, "dump_path"), f"rank{rank_of_process()}.tensors"
        ).resolve()
        key = (os.getpid(), text, file)
        if key not in _sessions or not file.exists():
            try:
                _sessions[key] = Session(
                    text, path, f"PyTorch {torch.__version__}", rank_of_process(), max_disk_bytes
                )
            except DumpError as error:
                is_file = config is not None and not isinstance(config, Mapping)
                raise DumpError(f"{config}: {error}" if is_file else str(error)) from None
        self._session = _sessions[key]
        self._model = _unwrapped(model)
        self._name = name or type(self._model).__name__
        self._by_operator = level == "operator" or (
            level is None and setting_in(text, "dump_op_switch") == "on"
        )
        self._recorder = Recorder(self._session, self._name)
        self._history = ScopeHistory()
        self._calls: list[int | None] = []
        self._first_node = 0
        self._counts_steps = True
        self._is_on = False
        self._undo = contextlib.ExitStack()

    def set_step(self, step: int) -> None:
        """From now on the caller numbers the steps, as it must where a step calls the model several times."""
        self._counts_steps = False
        self._session.step = step

    def __enter__(self) -> ModelCapture:
        if self._is_on:
            raise DumpError("this capture is running already. Leave its `with` block first.")
        self._is_on = True
        self.watch(self._model, self._name)
        if self._by_operator:
            self._undo.enter_context(OperatorMode(self._recorder, self._history))
        return self

    def __exit__(self, *_: object) -> None:
        self._is_on = False
        self._undo.close()
        self._recorder.fetch()
        self._session.flush()

    def watch(self, model: torch.nn.Module, name: str) -> None:
        """Adds another module, such as a loss, to a running capture."""
        prefix = "" if model is self._model else name
        for path, module in model.named_modules(prefix=prefix):
            if isinstance(module, torch.jit.ScriptModule):
                self._session.warn(
                    "TorchScript modules take no hooks, so their insides are not captured by module"
                )
                continue
            scope = Scope.of(path, module, name)
            self._undo.callback(
                module.register_forward_pre_hook(
                    functools.partial(self._before, scope), with_kwargs=True
                ).remove
            )
            self._undo.callback(module.register_forward_hook(self._after, always_call=True).remove)

    @torch.compiler.disable  # type: ignore[untyped-decorator, unused-ignore]
    def _before(self, scope: Scope, module: torch.nn.Module, args: Any, kwargs: Any) -> None:
        is_recomputed = torch._C._current_autograd_node() is not None
        if not self._history.open:
            self._first_node = torch.autograd._get_sequence_nr()
            if module is self._model and self._counts_steps and not is_recomputed:
                self._session.step += 1
                self._session.show_warnings()
        self._history.enter(scope)
        call = (
            None
            if self._by_operator
            else self._recorder.begin(
                scope.name, scope.kind, scope.aliases, BACKWARD if is_recomputed else FORWARD
            )
        )
        self._calls.append(call)
        if call is not None:
            self._recorder.add(call, INPUT, (args, kwargs, module._parameters, module._buffers))

    @torch.compiler.disable  # type: ignore[untyped-decorator, unused-ignore]
    def _after(self, _module: torch.nn.Module, _args: Any, output: Any) -> None:
        if not self._calls:
            return  # An earlier hook failed before ours ran.
        call = self._calls.pop()
        self._history.leave()
        if call is not None:
            # PyTorch calls this while it handles the module's exception. Checkpointing raises its own.
            error = sys.exc_info()[1] if output is None else None
            self._recorder.add(call, OUTPUT, output)
            self._recorder.end(call, None if type(error).__name__ == "_StopRecomputationError" else error)
        if not self._history.open and not self._by_operator:
            self._hook_backward(output)

    def _hook_backward(self, output: Any) -> None:
        """Hooks on autograd's nodes work with in-place operators, which a module's backward hooks forbid."""
        waiting = [tensor.grad_fn for _, tensor in tensors_in(output)]
        seen = set()
        while waiting:
            node = waiting.pop()
            if node is None or node in seen or node._sequence_nr() < self._first_node:
                continue
            seen.add(node)
            waiting.extend(following for following, _ in node.next_functions)
            kind = node.name().rpartition("::")[2]
            if kind.startswith(_RESHAPING_NODES) or kind == "AccumulateGrad":
                continue
            if scope := self._history.maker_of(node):
                node.register_hook(
                    functools.partial(self._after_node, scope, kind.encode(), self._session.step)
                )

    def _after_node(self, scope: Scope, kind: bytes, step: int, made: Any, given: Any) -> None:
        call = self._recorder.begin(scope.name, kind, scope.aliases, BACKWARD, step) if self._is_on else None
        if call is not None:
            self._recorder.add(call, INPUT, given)
            self._recorder.add(call, OUTPUT, made)
            self._recorder.end(call)
