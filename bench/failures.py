"""Hangs and snapshots at size: bench/failures.py ACCELSCOPE WORK_FOLDER ROUNDS."""

import json
import os
import pickle
import pickletools
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

ACCELSCOPE = sys.argv[1]
WORK = Path(sys.argv[2], "failures")
ROUNDS = int(sys.argv[3])

ENTRIES = 2000
ABSENT_RANK = 777
LAYERS = 48
SAMPLE = 200  # dumps that Python loads
LOAD = "import os, pickle, sys\nfor name in sys.argv[1:]: data = pickle.load(open(name, 'rb'))\nos._exit(0)"


def frame(file: str, line: int, name: str) -> dict[str, Any]:
    return {"name": name, "filename": file, "line": line}


CALLERS = [
    frame("/env/lib/python3.12/site-packages/torch/nn/modules/module.py", 1700 + n, "_call_impl")
    for n in range(22)
]
CALLERS += [frame("/job/model.py", 100 + n, "forward") for n in range(6)] + [
    frame("/job/train.py", 50, "train")
]


def run(*command: str | Path) -> tuple[float, float, bytes]:
    """The time, the peak memory in MB and the output."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, usage.ru_maxrss / 1000, output


def row(title: str, seconds: float, megabytes: float, ratio: str) -> None:
    print(f"| {title} | {seconds:.2f} s | {megabytes:.0f} MB | {ratio} |", flush=True)


def dump_of(ranks: int, is_absent: bool) -> bytes:
    """Of a rank in the default group and one of eight ranks, whose name and ranks are left as markers."""
    sites = [frame("/job/layers.py", line, "forward") for line in range(40)]
    entries = [
        {
            "frames": [sites[at % len(sites)], *CALLERS],
            "record_id": 50_000 + at,
            "pg_id": at % 2,
            "process_group": [("0", "default_pg"), ("@@@@@", "TENSOR_MODEL_PARALLEL_GROUP")][at % 2],
            "thread_name": "python",
            "thread_id": "139968036853568",
            "collective_seq_id": 25_000 + at // 2,
            "p2p_seq_id": 0,
            "op_id": 25_000 + at // 2,
            "profiling_name": ["nccl:all_reduce", "nccl:all_to_all"][at % 2],
            "time_created_ns": 1_800_000_000_000_000_000 + at * 1_000_000,
            "input_sizes": [[4096 + at * (at % 2), 5120]],
            "input_dtypes": ["BFloat16"],
            "output_sizes": [[4096, 5120]],
            "output_dtypes": ["BFloat16"],
            "state": "completed" if at < ENTRIES - 20 else "scheduled",
            "time_discovered_started_ns": None,
            "time_discovered_completed_ns": 1_800_000_000_000_500_000 + at * 1_000_000,
            "retired": at < ENTRIES - 20,
            "timeout_ms": 600_000,
            "is_p2p": False,
        }
        for at in range(ENTRIES - 20 * is_absent)
    ]
    groups = {"0": {"desc": "default_pg", "ranks": str(list(range(ranks)))}, "@@@@@": {"ranks": "#" * 60}}
    return pickletools.optimize(pickle.dumps({"version": "2.10", "pg_config": groups, "entries": entries}, 2))


def hangs() -> None:
    before = 0.0
    for ranks in (1000, 10_000):
        WORK.mkdir()
        dumps = [dump_of(ranks, is_absent) for is_absent in (False, True)]
        for rank in range(ranks):
            members = str(list(range(rank // 8 * 8, rank // 8 * 8 + 8))).ljust(60)
            own = dumps[rank == ABSENT_RANK].replace(b"@@@@@", b"%d" % (10_000 + rank // 8))
            (WORK / f"trace_{rank}").write_bytes(own.replace(b"#" * 60, members.encode()))
        seconds, megabytes, output = min(
            run(ACCELSCOPE, "hang", WORK, "--format", "json") for _ in range(min(ROUNDS, 3))
        )
        assert json.loads(output)["culprits"] == [ABSENT_RANK]
        python = run(sys.executable, "-c", LOAD, *sorted(WORK.iterdir())[:SAMPLE])[0] * ranks / SAMPLE
        ratio = f"{seconds / python:.3f} × pickle.load" + (
            f"; {seconds / before:.1f} × a tenth" if before else ""
        )
        size = f"{len(dumps[0]) * ranks / 1e9:.1f} GB"
        row(f"hang: {ranks:,} ranks of {ENTRIES:,} entries, {size}", seconds, megabytes, ratio)
        before = seconds
        shutil.rmtree(WORK)


def write_snapshot(path: Path, count: int) -> None:
    """Training steps in which each layer keeps ten blocks until the end, and each step leaks one."""
    sites = [frame("/job/layers.py", line, "forward") for line in range(11)]
    events: list[dict[str, Any]] = []
    annotations = []
    leaked: list[dict[str, Any]] = []

    def add(action: str, block: int, site: int) -> None:
        address, time_us = (1 << 46) + (block << 20), 1_800_000_000_000_000 + len(events)
        events.append(
            {
                "action": action,
                "addr": address,
                "size": 1 << 20,
                "stream": 0,
                "time_us": time_us,
                "compile_context": "N/A",
                "user_metadata": "",
                "frames": [sites[site], *CALLERS],
            }
        )

    while len(events) < count:
        add("alloc", 10 * LAYERS + len(leaked), 10)
        leaked.append(
            {
                "size": 1 << 20,
                "requested_size": 1 << 20,
                "state": "active_allocated",
                "frames": events[-1]["frames"],
            }
        )
        for block in range(10 * LAYERS):
            add("alloc", block, block % 10)
        for block in reversed(range(10 * LAYERS)):
            add("free_requested", block, block % 10)
            add("free_completed", block, block % 10)
        annotations += [
            {"name": "Optimizer.step#SGD.step", "stage": stage, "time_us": events[-1]["time_us"]}
            for stage in ("START", "END")
        ]
    blocks = [{"size": 10 * LAYERS << 20, "state": "inactive"}, *leaked]
    segment = {
        "device": 0,
        "address": 1 << 46,
        "total_size": (10 * LAYERS + len(leaked)) << 20,
        "segment_type": "large",
        "blocks": blocks,
    }
    path.write_bytes(
        pickle.dumps({"segments": [segment], "device_traces": [events], "external_annotations": annotations})
    )


def snapshots() -> None:
    WORK.mkdir()
    path = WORK / "snapshot.pickle"
    for count in (100_000, 1_000_000):
        if (writer := os.fork()) == 0:  # A child's peak memory starts at its parent's.
            write_snapshot(path, count)
            os._exit(0)
        os.waitpid(writer, 0)
        rounds = [
            (run(ACCELSCOPE, "memory", path, "--format", "json"), run(sys.executable, "-c", LOAD, path))
            for _ in range(ROUNDS)
        ]
        (seconds, megabytes, output), (python, _, _) = (min(runs) for runs in zip(*rounds, strict=True))
        assert json.loads(output)["leaks"][0]["bytes_per_step"] == 1 << 20
        title = f"memory: {count:,} events, {path.stat().st_size / 1e6:.0f} MB"
        row(title, seconds, megabytes, f"{seconds / python:.3f} × pickle.load")
    subprocess.run(["node", Path(__file__).parent / "../ui/bench/memory.js", ACCELSCOPE, path], check=True)
    shutil.rmtree(WORK)


snapshots()
hangs()
