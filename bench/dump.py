"""The dump part of bench/run: prints Markdown rows. usage: dump.py ACCELSCOPE BASELINE FOLDER"""

import contextlib
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Literal

import numpy as np
import torch

import accelscope

ELEMENTS = 500_000_000
ROUNDS = 5


def shortest(works: Mapping[str, Callable[[], object]], rounds: int = ROUNDS) -> dict[str, float]:
    """They take turns, so that a slow minute costs all alike."""
    best = dict.fromkeys(works, float("inf"))
    for _ in range(rounds):
        for name, work in works.items():
            start = time.perf_counter()
            work()
            best[name] = min(best[name], time.perf_counter() - start)
    return best


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def numpy_metrics(test: Path, reference: Path) -> list[object]:
    """In float32, as msaccucmp has it, and with each intermediate array made once."""
    a, b = np.load(test, mmap_mode="r"), np.load(reference, mmap_mode="r")
    gap, size = np.abs(a - b), np.abs(b)
    relative = np.divide(gap, size, out=np.zeros_like(gap), where=size > 2.2e-16)
    p, q = (np.maximum((x - x.min()) / np.ptp(x), np.float32(1.19e-7)) for x in (a, b))
    p, q = p / p.sum(), q / q.sum()
    distance, norm = np.linalg.norm(gap), np.linalg.norm(b)
    return [
        a @ b / np.linalg.norm(a) / norm,
        gap.max(),
        gap.mean(),
        distance / norm,
        relative.sum(),
        relative.max(),
        (p * np.log(p / q)).sum(),
        a.mean(),
        a.std(),
        b.mean(),
        b.std(),
        (relative < 0.001).mean(),
        (relative < 0.005).mean(),
    ]


def files(program: str, baseline: str, folder: Path) -> None:
    random = np.random.default_rng(0)
    values = random.standard_normal(ELEMENTS, dtype=np.float32)
    large, test, reference = (folder / name for name in ("large.npy", "test.npy", "reference.npy"))
    np.save(large, values)
    np.save(reference, values[: ELEMENTS // 5])
    np.save(test, values[: ELEMENTS // 5] * np.float32(1.00001))
    run("sync")
    size = values.nbytes
    del values
    memory = show = float("inf")
    for _ in range(ROUNDS):
        memory = min(memory, float(run(baseline, "memory", str(size))))
        show = min(show, shortest({"": lambda: run(program, "dump", "show", large)}, 1)[""])
    rate = f"{size / show / 1e9:.1f} GB/s, {memory / show:.0%} of memory read bandwidth"
    print(f"| dump show, 2 GB of float32 | {show:.3f} s | {rate} |")
    times = shortest(
        {
            "ours": lambda: run(program, "dump", "compare", test, reference),
            "numpy": lambda: numpy_metrics(test, reference),
        }
    )
    ours = times["ours"]
    print(f"| dump compare, 100M elements | {ours:.3f} s | {times['numpy'] / ours:.1f} × faster than NumPy |")


def training(folder: Path) -> None:
    torch.manual_seed(0)
    layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 4)
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(8, 128, 256)

    def step(level: Literal["module", "operator"] | None, mode: str = "") -> None:
        config = {
            "dump_path": folder / f"{level}-{mode}",
            "dump_mode": mode,
            "dump_data": "stats",
            "dump_list": [{}],
        }
        with accelscope.dump(model, config, level=level) if level else contextlib.nullcontext():
            optimizer.zero_grad()
            model(batch).square().mean().backward()
            optimizer.step()

    times = shortest(
        {
            "plain": lambda: step(None),
            "by module, outputs": lambda: step("module", "output"),
            "by module, inputs and outputs": lambda: step("module", "all"),
            "by operator, outputs": lambda: step("operator", "output"),
            "by operator, inputs and outputs": lambda: step("operator", "all"),
        },
        4 * ROUNDS,
    )
    plain = times.pop("plain")
    for name, seconds in times.items():
        print(
            f"| A training step with statistics {name} | {seconds:.3f} s | {seconds / plain:.2f} × without |"
        )


if __name__ == "__main__":
    files(sys.argv[1], sys.argv[2], Path(sys.argv[3]))
    training(Path(sys.argv[3]))
