"""Which module the program is in, going forward and backward."""

from __future__ import annotations

import bisect
from dataclasses import dataclass

import torch

# The places of this many forward calls are remembered for their backward pass.
_MOST_CHANGES = 1_000_000


@dataclass(frozen=True)
class Scope:
    name: bytes
    kind: bytes
    aliases: bytes  # itself and the modules around it, so that listing a module lists all within

    @staticmethod
    def of(path: str, module: torch.nn.Module, model_name: str) -> Scope:
        parts = path.split(".") if path else []
        around = [".".join(parts[: count + 1]) for count in range(len(parts))]
        return Scope(
            (path or model_name).encode(), type(module).__name__.encode(), "\n".join(around).encode()
        )


class ScopeHistory:
    """Autograd numbers its nodes as they are made, so a node's number tells which module made it."""

    def __init__(self) -> None:
        self.open: list[Scope] = []
        self._numbers: list[int] = []
        self._scopes: list[Scope | None] = []

    def enter(self, scope: Scope) -> None:
        self.open.append(scope)
        self._note()

    def leave(self) -> None:
        self.open.pop()
        self._note()

    def maker_of(self, node: torch.autograd.graph.Node) -> Scope | None:
        place = bisect.bisect_right(self._numbers, node._sequence_nr())
        return self._scopes[place - 1] if place > 0 else None

    def _note(self) -> None:
        number = torch.autograd._get_sequence_nr()
        if self._numbers and number < self._numbers[-1]:
            return  # Another thread has its own count.
        if len(self._numbers) >= _MOST_CHANGES:
            del self._numbers[: _MOST_CHANGES // 2], self._scopes[: _MOST_CHANGES // 2]
        self._numbers.append(number)
        self._scopes.append(self.open[-1] if self.open else None)
