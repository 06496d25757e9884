"""The record part of bench/run: prints Markdown rows. usage: record.py BUILD_FOLDER WORK_FOLDER"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

BUILD = Path(sys.argv[1]).resolve()
RUN = Path(sys.argv[2]) / "recording"
SECONDS = int(os.environ.get("RECORD_SECONDS", "30"))


def start(words: list[str], fake: str = "") -> subprocess.Popen[str]:
    shutil.rmtree(RUN, ignore_errors=True)
    variables = {**os.environ, "ACCELSCOPE_LOG": "error"}
    if fake:
        variables |= {"FAKE": fake, "LD_LIBRARY_PATH": str(BUILD / "fakes/cuda")}
    command = [str(BUILD / "accelscope"), "record", "-o", str(RUN), *words]
    return subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True, start_new_session=True)


def sampler_of(recorder: subprocess.Popen[str]) -> int:
    children = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text().split()
    return next(int(pid) for pid in children if Path(f"/proc/{pid}/comm").read_text() == "record-sampler\n")


def cpu_seconds(*pids: int) -> float:
    files = [file for pid in pids for file in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return sum(int(file.read_text().split()[0]) for file in files) / 1e9


def own_megabytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("RssAnon")) * 1024 / 1e6


def stored_bytes(pattern: str) -> int:
    return sum(file.stat().st_size for file in RUN.glob(pattern))


def stop(recorder: subprocess.Popen[str]) -> None:
    os.killpg(recorder.pid, 15)
    recorder.wait()


def sampling_cost(title: str, processes: int, fake: str = "") -> None:
    recorder = start(
        ["--", "sh", "-c", f"for i in $(seq {processes - 1}); do sleep 9999 & done; exec sleep 9999"], fake
    )
    time.sleep(2)
    pids = (recorder.pid, sampler_of(recorder))
    cpu, size = cpu_seconds(*pids), stored_bytes("machine.rec")
    time.sleep(SECONDS)
    share = (cpu_seconds(*pids) - cpu) / SECONDS
    per_hour = (stored_bytes("machine.rec") - size) * 3600 / SECONDS
    stop(recorder)
    print(f"| 10 Hz, {title} | {share:.2%} of one core, {per_hour / 1e6:.0f} MB an hour |")


def sampling_memory() -> None:
    recorder = start(
        ["--interval-ms", "1", "--", "sh", "-c", "while :; do sleep 0.05; done"], "devices=8 gpm=1"
    )
    time.sleep(SECONDS)
    early = own_megabytes(sampler_of(recorder))
    time.sleep(2 * SECONDS)
    late = own_megabytes(sampler_of(recorder))
    stop(recorder)
    minutes = SECONDS * 100 // 60
    title = f"Memory after the samples of {minutes} minutes, and of {3 * minutes}"
    print(f"| {title} | {early:.1f} MB, {late:.1f} MB |")


def cupti_rate(title: str, action: str, records: int = 10_000_000) -> None:
    job = BUILD / "fakes/cupti13/job"
    if not job.exists():
        print(f"| CUPTI, {title} | skipped: libcupti needs micromamba |")
        return
    rate = int(start(["--", str(job), "init", f"{action}={records}"], "cuda=13000").communicate()[0])
    query = [str(BUILD / "accelscope"), "sql", str(RUN), "--no-cache", "--format", "csv", "-q"]
    kept = int(subprocess.check_output([*query, "SELECT max(slices) - 1 FROM source"], text=True).split()[-1])
    size = stored_bytes("cuda-*") / kept
    cost = f"{rate / 1e6:.1f}M records a second, {size:.1f} bytes each, {records - kept} dropped"
    print(f"| CUPTI, {title} | {cost} |")


def gpu_cost() -> None:
    loop = [str(BUILD / "gpu-bundle/known-kernels"), "loop"]
    if not Path(loop[0]).exists() or subprocess.run(loop, capture_output=True, check=False).returncode != 0:
        print("| A training-like loop on a GPU | not measured: it needs a GPU and `make gpu-bundle` |")
        return
    alone, recorded = [], []
    for _ in range(5):
        alone.append(float(subprocess.check_output(loop)))
        recorded.append(float(start(["--", *loop]).communicate()[0]))
    print(f"| A training-like loop on a GPU | {min(recorded) / min(alone):.3f} × without |")


print("\n| Recording | Cost |\n|---|---:|")
sampling_cost("a command of one process", 1)
sampling_cost("72 processes", 72)
sampling_cost("72 processes and 8 fake GPUs", 72, "devices=8 gpm=1")
sampling_memory()
cupti_rate("launches and their kernels", "flood")
cupti_rate("graphs' kernels", "graphs")
gpu_cost()
