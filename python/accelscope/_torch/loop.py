"""Profiling a training loop: some steps are timed with the profiler off, and then some are traced."""

from __future__ import annotations

import json
import time
import warnings
from pathlib import Path
from types import TracebackType

import torch

from accelscope._torch.traces import keep_trace, print_report

_WARM_UP_STEPS = 2  # The profiler's first steps are slow, and are not kept.


def _time_when_idle() -> int:
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter_ns()


class LoopProfiler:
    """What `accelscope.profile` gives. The timing comes first, since a profiler can slow what follows it."""

    def __init__(
        self, folder: Path, skip: int, timed: int, steps: int, with_stack: bool, report: bool
    ) -> None:
        if skip < 0 or timed < 0 or steps < 1:
            raise ValueError("skip and timed cannot be negative, and steps must be at least 1.")
        self._folder = folder
        self._reports = report
        self._timing_from = skip
        self._timing_to = skip + timed
        self._tracing_from = self._timing_to + _WARM_UP_STEPS
        self._tracing_to = self._tracing_from + steps
        self._done = 0
        self._start_ns = 0
        self.true_step_ns: int | None = None
        self.trace: Path | None = None
        self._profiler = torch.profiler.profile(
            schedule=torch.profiler.schedule(
                wait=0, skip_first=self._timing_to, warmup=_WARM_UP_STEPS, active=steps, repeat=1
            ),
            on_trace_ready=self._keep,
            record_shapes=True,
            with_stack=with_stack,
        )

    def __enter__(self) -> LoopProfiler:
        self._profiler.start()
        self._note_time()
        return self

    def step(self) -> None:
        """Call it at the end of each step."""
        self._done += 1
        self._note_time()
        self._profiler.step()
        if self._done == self._tracing_from and self.true_step_ns:
            self._profiler.add_metadata_json("accelscope", json.dumps({"true_step_ns": self.true_step_ns}))

    def _note_time(self) -> None:
        if self._done == self._timing_from:
            self._start_ns = _time_when_idle()
        elif self._done == self._timing_to:
            self.true_step_ns = (_time_when_idle() - self._start_ns) // (self._timing_to - self._timing_from)

    def _keep(self, profiler: torch.profiler.profile) -> None:
        if self._done > self._tracing_from:
            self.trace = keep_trace(self._folder, profiler)

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        self._profiler.stop()
        if self.trace and self._reports:
            print_report(self.trace)
        if kind is None and self._done < self._tracing_to:
            warnings.warn(
                f"accelscope: a whole trace needs {self._tracing_to} calls of step(), "
                f"and the loop made {self._done}. Run more steps, or lower skip and timed.",
                stacklevel=2,
            )
