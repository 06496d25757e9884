"""The cluster part of bench/run: prints Markdown rows. usage: cluster.py PROGRAM WORK_FOLDER"""

import functools
import importlib
import json
import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import accelscope

STEPS = 10
LAYERS = 50
GROUP = 8  # ranks that share a layer
SLOW_RANK = 613
BASE_NS = 1767225600 * 10**9


@functools.cache
def events_of_made_up_rank(is_slow: bool, is_in_slow_group: bool, world: int) -> str:
    """Each layer has two collectives within a group, and every fifth one among all ranks."""
    events: list[dict[str, object]] = []
    chance = random.Random(0)
    now = 0

    def launch(operator: str, kernel: str, start: int, end: int, args: dict[str, object]) -> None:
        link = {"correlation": len(events)}
        host = {"ph": "X", "pid": 1, "tid": 1, "ts": start - 30}
        events.append(
            host | {"cat": "cpu_op", "name": operator, "dur": 20, "args": {"Input Dims": [[8, 4096]]}}
        )
        events.append(host | {"cat": "cuda_runtime", "name": "cudaLaunchKernel", "dur": 5, "args": link})
        work = {
            "ph": "X",
            "pid": 0,
            "tid": 7,
            "cat": "kernel",
            "name": kernel,
            "ts": start,
            "dur": end - start,
        }
        events.append(work | {"args": link | args | {"device": 0, "stream": 7}})

    def all_reduce(group: str, size: int, start: int, end: int) -> None:
        args = {"Collective name": "allreduce", "dtype": "Half", "In msg nelems": 1 << 20, "Group size": size}
        launch(
            "c10d::allreduce_",
            "ncclDevKernel_AllReduce_Sum_f16",
            start,
            end,
            args | {"Process Group Name": group},
        )

    for step in range(STEPS):
        start, lag = now, 0
        for layer in range(LAYERS):
            for half in range(2):
                for part in range(2):
                    length = 400 + chance.randrange(50)
                    name = f"gemm_tile{layer * 4 + half * 2 + part}"
                    launch("aten::mm", name, now + 40, now + 40 + length + 50 * is_slow, {})
                    now += 40 + length + 50 * is_slow
                end = now + 300 + chance.randrange(50) + 100 * (is_in_slow_group and not is_slow)
                all_reduce("OWN GROUP", GROUP, now + 40, end)
                now, lag = end, lag + 100 * (not is_in_slow_group)
            if layer % 5 == 4:
                all_reduce("all", world, now + 40, now + lag + 900)
                now, lag = now + lag + 900, 0
        mark = {"ph": "X", "pid": 1, "tid": 1, "cat": "user_annotation", "name": f"ProfilerStep#{step}"}
        events.append(mark | {"ts": start, "dur": now - start})
    return json.dumps(events)


def write_ranks(folder: Path, ranks: range, world: int) -> None:
    folder.mkdir()
    for rank in ranks:
        events = events_of_made_up_rank(rank == SLOW_RANK, rank // GROUP == SLOW_RANK // GROUP, world)
        clock = BASE_NS + random.Random(rank // GROUP).randrange(200_000)
        head = {"baseTimeNanoseconds": clock, "distributedInfo": {"rank": rank, "world_size": world}}
        own = events.replace("OWN GROUP", str(rank // GROUP))
        (folder / f"rank{rank}.json").write_text(f'{json.dumps(head)[:-1]}, "traceEvents": {own}}}')


def megabytes_in(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.iterdir()) / 1e6


def report(program: str, folder: Path) -> tuple[float, float, str]:
    """Seconds, peak megabytes, and the screen."""
    timed = ["/usr/bin/time", "-f", "%e %M", program, "report", "--no-cache", "--all", str(folder)]
    result = subprocess.run(timed, capture_output=True, text=True, check=True)
    seconds, kibibytes = result.stderr.split()[-2:]
    assert f"straggler: rank {SLOW_RANK} " in result.stdout, result.stdout[:2000]
    return float(seconds), int(kibibytes) * 1024 / 1e6, result.stdout


def on_dask(program: str, work: Path, ranks: int) -> None:
    job, kept = work / "job", work / "kept"
    write_ranks(job, range(ranks), ranks)
    alone, memory, expected = report(program, job)
    title = f"`report` of {ranks:,} ranks, {megabytes_in(job):,.0f} MB"
    print(f"| {title} | {alone:.1f} s | {memory:.0f} MB | |")
    distributed = importlib.import_module("distributed")
    cores = len(os.sched_getaffinity(0))
    with distributed.Client(n_workers=cores, threads_per_worker=1, dashboard_address="127.0.0.1:0") as client:
        for title in f"The same on {cores} Dask workers", "Again, with its summaries there":
            start = time.perf_counter()
            screen = accelscope.cluster.report(job, client, summaries=kept).report(all=True)
            seconds = time.perf_counter() - start
            assert screen == expected
            print(f"| {title} | {seconds:.1f} s | | {seconds / alone:.2f} × `report` |")
    shutil.rmtree(job)
    shutil.rmtree(kept)


def merging(program: str, work: Path, ranks: int) -> None:
    """The traces exist a thousand at a time."""
    for first in range(0, ranks, 1000):
        write_ranks(work / "job", range(first, min(first + 1000, ranks)), ranks)
        subprocess.run(
            [program, "summarise", work / "job", "-o", work / "kept"], capture_output=True, check=True
        )
        shutil.rmtree(work / "job")
    seconds, memory, _ = report(program, work / "kept")
    title = f"Merging {ranks:,} summaries, {megabytes_in(work / 'kept'):,.0f} MB"
    print(f"| {title} | {seconds:.1f} s | {memory:.0f} MB | |")
    shutil.rmtree(work / "kept")


if __name__ == "__main__":
    print("\n| Cluster | Time | Peak memory | Ratio |\n|---|---:|---:|---|")
    on_dask(sys.argv[1], Path(sys.argv[2]), 1024)
    for count in 1000, 10_000:
        merging(sys.argv[1], Path(sys.argv[2]), count)
