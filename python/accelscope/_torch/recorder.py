"""Hands PyTorch's tensors to the library."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Iterator, Mapping
from typing import Any

import torch
from torch.utils.dlpack import to_dlpack

from accelscope._library import NOTHING, STATISTICS, Session, Statistics, library

# A device's statistics are fetched for this many calls at once, as each fetch waits for the device.
_CALLS_PER_FETCH = 256

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_PLAIN_TYPES = (torch.Tensor, torch.nn.Parameter)


def tensors_in(value: Any, name: str = "") -> Iterator[tuple[str, torch.Tensor]]:
    if isinstance(value, torch.Tensor):
        yield name, value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from tensors_in(item, name)
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from tensors_in(item, str(key))


def is_on_host(tensor: torch.Tensor) -> bool:
    return tensor.is_cpu


def device_statistics(tensor: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The figures and the counts, left on the device. Few devices are quick with doubles."""
    values = (torch.view_as_real(tensor) if tensor.is_complex() else tensor).reshape(-1)
    values = values if values.dtype == torch.float64 else values.float()
    is_finite = values.isfinite()
    counts = torch.stack([values.isnan().sum(), (values == math.inf).sum(), (values == -math.inf).sum()])
    low = values.masked_fill(~is_finite, math.inf).min()
    high = values.masked_fill(~is_finite, -math.inf).max()
    # Scaled, so that neither the sum nor the squares overflow.
    scale = torch.maximum(low.abs(), high.abs()).clamp_min(torch.finfo(values.dtype).tiny)
    scaled = values.masked_fill(~is_finite, 0) / scale
    return torch.stack(
        [low, high, scaled.sum() / is_finite.sum() * scale, scaled.square().sum().sqrt() * scale]
    ), counts


class Recorder:
    def __init__(self, session: Session, model: str):
        self.session = session
        self.is_busy = False  # Its own operators are not the model's.
        self._model = model.encode()
        self._library = library()
        self._on_device: list[tuple[int, int, int, bytes, torch.Tensor, torch.Tensor, torch.Tensor]] = []
        self._ended: list[tuple[int, bytes | None]] = []

    def begin(
        self, name: bytes, kind: bytes, aliases: bytes, direction: int, step: int | None = None
    ) -> int | None:
        session = self.session
        step = max(session.step if step is None else step, 0)
        call: int | None = self._library.accelscope_dump_begin(
            session.handle, self._model, name, kind, aliases, step, direction
        )
        return call

    def add(self, call: int, side: int, value: Any) -> None:
        self.is_busy = True
        try:
            for index, (name, tensor) in enumerate(tensors_in(value)):
                if (wanted := self._library.accelscope_dump_wants(call, side, index)) != NOTHING:
                    self._add(call, side, index, name.encode(), tensor, wanted)
        finally:
            self.is_busy = False

    def _add(self, call: int, side: int, index: int, name: bytes, tensor: torch.Tensor, wanted: int) -> None:
        try:
            if (
                type(tensor) not in _PLAIN_TYPES
                or tensor.layout != torch.strided
                or tensor.is_quantized
                or tensor.is_conj()
                or tensor.is_neg()
            ):
                tensor = _made_plain(tensor)
            if not is_on_host(tensor):
                if wanted == STATISTICS and tensor.numel() > 0:
                    outline = torch.empty((), dtype=tensor.dtype, device="cpu").expand(tensor.shape)
                    self._on_device.append(
                        (call, side, index, name, outline, *device_statistics(tensor.detach()))
                    )
                    return
                tensor = tensor.detach().cpu()
            capsule = to_dlpack(tensor)
            self._library.accelscope_dump_add(call, side, index, name, _capsule_pointer(capsule, b"dltensor"))
        except (RuntimeError, BufferError, ValueError, TypeError) as error:
            self.session.warn(f"a tensor was left out: {str(error).partition(chr(10))[0][:200]}")

    def end(self, call: int, failure: BaseException | None = None) -> None:
        message = None if failure is None else f"{type(failure).__name__}: {failure}".encode(errors="replace")
        if not self._on_device and not self._ended:
            self._library.accelscope_dump_end(call, message)
            return
        self._ended.append((call, message))
        if failure is not None or len(self._ended) >= _CALLS_PER_FETCH:
            self.fetch()

    def fetch(self) -> None:
        """Brings the devices' statistics to the host, and ends the calls that waited for them."""
        waiting, self._on_device = self._on_device, []
        ended, self._ended = self._ended, []
        self.is_busy = True
        try:
            for group in {(one[5].device, one[5].dtype) for one in waiting}:
                own = [one for one in waiting if (one[5].device, one[5].dtype) == group]
                figures = torch.stack([one[5] for one in own]).tolist()
                counts = torch.stack([one[6] for one in own]).tolist()
                for (call, side, index, name, outline, _, _), row, count in zip(
                    own, figures, counts, strict=True
                ):
                    capsule = to_dlpack(outline)
                    statistics = ctypes.byref(Statistics(*row, *count))
                    self._library.accelscope_dump_add_statistics(
                        call, side, index, name, _capsule_pointer(capsule, b"dltensor"), statistics
                    )
        except RuntimeError as error:
            self.session.warn(f"statistics could not be fetched from the device: {error}")
        finally:
            self.is_busy = False
            for call, message in ended:
                self._library.accelscope_dump_end(call, message)


def _made_plain(tensor: Any) -> torch.Tensor:
    """Of a DTensor, that is this rank's shard."""
    tensor = getattr(tensor, "_local_tensor", tensor).detach()
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    if tensor.layout != torch.strided:
        tensor = tensor.coalesce().values() if tensor.is_sparse else tensor.values()
    plain: torch.Tensor = tensor.resolve_conj().resolve_neg().as_subclass(torch.Tensor)
    return plain
