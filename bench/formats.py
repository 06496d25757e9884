"""Vendors' formats at size: bench/formats.py ACCELSCOPE BASELINE WORK_FOLDER ROUNDS.

Each made-up file has a launch and its kernel for every two events.
"""

import ctypes
import re
import sqlite3
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

EVENTS = 5_000_000
NAMES = [f"kernel_{number}" for number in range(200)]
LAUNCH = "hipLaunchKernel"


def launches(events: int) -> Iterator[tuple[int, int, int]]:
    """The correlation id, the start in nanoseconds and the name's index. A kernel starts 6 us later."""
    return ((at + 1, 10**9 + at * 10_000, at * 7 % len(NAMES)) for at in range(events // 2))


def varint(value: int) -> bytes:
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    out.append(value)
    return bytes(out)


KEYS = [varint(key) for key in range(1024)]


def number(field: int, value: int) -> bytes:
    return KEYS[field << 3] + varint(value)


def part(field: int, value: bytes | str) -> bytes:
    content = value.encode() if isinstance(value, str) else value
    return KEYS[field << 3 | 2] + varint(len(content)) + content


def write_nsys(path: Path, events: int) -> None:
    lz4 = ctypes.CDLL("liblz4.so.1")

    def plain(message: bytes) -> bytes:
        return varint(len(message)) + message

    def packed(message: bytes) -> bytes:
        raw = plain(message)
        block = ctypes.create_string_buffer(lz4.LZ4_compressBound(len(raw)))
        size = lz4.LZ4_compress_default(raw, block, len(raw), len(block))
        return varint(size) + varint(len(raw)) + block.raw[:size]

    shape = b"".join(number(field, 4) for field in range(10, 16))
    on_device = [number(6, 7) + number(8, 1 << 24) + part(101, number(1, n + 1) + shape) for n in range(200)]
    on_host = number(6, 0) + number(7, 0) + number(13, (1 << 24) + 1)
    records = []
    for link, ts, name in launches(events):
        records.append(part(1, part(108, number(1, ts) + number(2, ts + 4000) + number(3, link) + on_host)))
        times = number(1, ts + 6000) + number(2, ts + 14_000)
        records.append(part(1, part(107, times + number(3, link) + on_device[name])))
    frames = plain(b"") + plain(number(1, events))
    frames += b"".join(packed(b"".join(records[at : at + 10_000])) for at in range(0, events, 10_000))
    offsets = part(1, "lz4") + number(2, len(frames))
    frames += plain(b"".join(part(1, name) for name in ["cudaLaunchKernel", *NAMES])) + plain(b"") * 2
    file, contents = b"NVIDIA Tegra Profiler Report 2025@1@3@1v0.", b""
    for title, section in ("Raw Sampling Data", b"QDTEXT00" + frames), ("Sampling Data Offsets", offsets):
        contents += part(1, part(1, title) + number(2, len(file)) + number(3, len(section)))
        file += section
    path.write_bytes(file + contents + struct.pack("<Q", len(file)) + b"U3w[END]")


def write_xplane(path: Path, events: int) -> None:
    def table(field: int, names: list[str]) -> bytes:
        return b"".join(
            part(field, number(1, at) + part(2, number(1, at) + part(2, name)))
            for at, name in enumerate(names, 1)
        )

    def plane(title: str, line: str, names: list[str], delay: int, own: bytes) -> bytes:
        rows = b"".join(
            part(
                4,
                number(1, name % len(names) + 1)
                + number(2, (ts + delay) * 1000)
                + number(3, 8_000_000 if delay else 4_000_000)
                + part(4, number(1, 1) + number(3, link))
                + own,
            )
            for link, ts, name in launches(events)
        )
        stats = ["correlation_id", "kernel_details", "regs:32 grid:4,4,4 block:128,1,1"]
        return part(1, part(2, title) + part(3, part(2, line) + rows) + table(4, names) + table(5, stats))

    path.write_bytes(
        plane("/device:GPU:0", "Stream #7(Kernel)", NAMES, 6000, part(4, number(1, 2) + number(7, 3)))
        + plane("/host:CPU", "python", [LAUNCH], 0, b"")
    )


def write_perfetto(path: Path, events: int) -> None:
    def packet(content: bytes) -> bytes:
        return part(1, number(10, 1) + content)

    def span(track: int, name: int, start: int, end: int, link: int) -> bytes:
        begin = number(9, 1) + number(11, track) + number(3, track) + number(10, name)
        begin += KEYS[47 << 3 | 1] + struct.pack("<Q", link)
        return packet(number(8, start) + part(11, begin)) + packet(number(8, end) + ends[track])

    ends = [part(11, number(9, 2) + number(11, track)) for track in range(3)]
    interned = part(1, number(1, 1) + part(2, "hip_api")) + part(1, number(1, 2) + part(2, "kernel_dispatch"))
    interned += b"".join(part(2, number(1, n) + part(2, name)) for n, name in enumerate([LAUNCH, *NAMES], 1))
    with path.open("wb") as file:
        file.write(packet(part(12, interned) + part(60, number(1, 1) + part(2, "THREAD 1"))))
        file.write(packet(part(60, number(1, 2) + part(2, "COMPUTE GPU 0"))))
        for link, ts, name in launches(events):
            file.write(span(1, 1, ts, ts + 4000, link) + span(2, name + 2, ts + 6000, ts + 14_000, link))


def write_rocprof_json(path: Path, events: int) -> None:
    def record(link: int, start: int, end: int, rest: str) -> str:
        return (
            f'{"," if link > 1 else ""}{{"size":184,"kind":0,"operation":0,"thread_id":1,"correlation_id":'
            f'{{"internal":{link},"external":0}},"start_timestamp":{start},"end_timestamp":{end}{rest}}}'
        )

    symbols = ",".join(f'{{"kernel_id":{n},"formatted_kernel_name":"{one}"}}' for n, one in enumerate(NAMES))
    dispatches = [
        f',"dispatch_info":{{"agent_id":{{"handle":9}},"queue_id":{{"handle":1}},"kernel_id":{n},'
        '"workgroup_size":{"x":128,"y":1,"z":1},"grid_size":{"x":8192,"y":1,"z":1}}'
        for n in range(len(NAMES))
    ]
    with path.open("w") as file:
        file.write(
            '{"rocprofiler-sdk-tool":[{"metadata":{"pid":1},"agents":[{"id":{"handle":9},"type":2,'
            f'"gpu_index":0}}],"kernel_symbols":[{symbols}],"strings":{{"buffer_records":[{{"kind":"HIP",'
            f'"operations":["{LAUNCH}"]}}]}},"buffer_records":{{"hip_api":['
        )
        file.writelines(record(link, ts, ts + 4000, "") for link, ts, _ in launches(events))
        file.write('],"kernel_dispatch":[')
        file.writelines(
            record(link, ts + 6000, ts + 14_000, dispatches[n]) for link, ts, n in launches(events)
        )
        file.write("]}}]}")


def write_rocprof_csv(path: Path, events: int) -> None:
    """A table has one kind of record, so all of its events are kernels."""
    with path.open("w") as file:
        file.write("Kind,Agent_Id,Queue_Id,Kernel_Name,Correlation_Id,Start_Timestamp,End_Timestamp,")
        file.write("Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z,Grid_Size_X,Grid_Size_Y,Grid_Size_Z\n")
        file.writelines(
            f'"KERNEL_DISPATCH",1,1,"{NAMES[name]}",{link},{ts},{ts + 8000},128,1,1,8192,1,1\n'
            for link, ts, name in launches(2 * events)
        )


# Each table's columns, and its values for launch number `n`, which starts at `ts`.
ROCPD = {
    "event": {"id": "n", "category_id": "200", "stack_id": "n"},
    "region": {"start": "ts", "end": "ts + 4000", "pid": "1", "tid": "1", "event_id": "n", "name_id": "201"},
    "kernel_dispatch": {"start": "ts + 6000", "end": "ts + 14000", "queue_id": "1", "event_id": "n"}
    | {"agent_id": "1", "kernel_id": "n * 7 % 200", "grid_size_x": "8192", "workgroup_size_x": "128"},
}
RPD = {
    "api": {"id": "n", "pid": "1", "tid": "1", "start": "ts", "end": "ts + 4000", "apiName_id": "201"}
    | {"args_id": "0"},
    "api_ops": {"api_id": "n", "op_id": "n"},
    "op": {"id": "n", "gpuId": "0", "queueId": "1", "start": "ts + 6000", "end": "ts + 14000"}
    | {"description_id": "n * 7 % 200", "opType_id": "202"},
}


def write_database(tables: dict[str, dict[str, str]], path: Path, events: int) -> None:
    with closing(sqlite3.connect(path)) as database, database:
        for table, column in ("string", "string"), ("info_kernel_symbol", "display_name"):
            database.execute(f"CREATE TABLE rocpd_{table} (id, {column})")
            texts = [*NAMES, "HIP_RUNTIME_API", LAUNCH, "KernelExecution"]
            database.executemany(f"INSERT INTO rocpd_{table} VALUES (?, ?)", enumerate(texts))
        for table, columns in tables.items():
            values = ", ".join(f'{value} AS "{column}"' for column, value in columns.items())
            database.execute(
                f"CREATE TABLE rocpd_{table} AS WITH RECURSIVE launch(n, ts) AS (VALUES (1, 1000000000) "
                f"UNION ALL SELECT n + 1, ts + 10000 FROM launch WHERE n < {events // 2}) "
                f"SELECT {values} FROM launch"
            )


def scans(tables: dict[str, dict[str, str]]) -> list[str]:
    return [f"SELECT * FROM rocpd_{table}" for table in tables]


# The title, the file's name, its writer, and the arguments of its bare pass.
FORMATS: list[tuple[str, str, Callable[[Path, int], None], list[str]]] = [
    ("Nsight report", "report.nsys-rep", write_nsys, ["frames", "1", "107", "108", "101"]),
    ("XPlane", "host.xplane.pb", write_xplane, ["fields", "1", "3", "4"]),
    ("Perfetto", "trace.pftrace", write_perfetto, ["fields", "1", "11"]),
    ("rocprofv3 JSON", "out_results.json", write_rocprof_json, ["values"]),
    ("rocprofv3 CSV", "out_kernel_trace.csv", write_rocprof_csv, ["cells"]),
    ("rocpd", "out.db", lambda path, events: write_database(ROCPD, path, events), ["scan", *scans(ROCPD)]),
    ("rpd", "out.rpd", lambda path, events: write_database(RPD, path, events), ["scan", *scans(RPD)]),
]


def timed(*command: str | Path) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return time.perf_counter() - start, done.stderr


def main(accelscope: str, baseline: str, work: str, rounds: str) -> None:
    print("\n| 5M events | Size | Bare pass | Reading | All of `report` | Peak memory |")
    print("|---|---:|---:|---:|---:|---:|")
    for title, name, write, (job, *rest) in FORMATS:
        path = Path(work, name)
        write(path, EVENTS)
        runs = []
        for _ in range(int(rounds)):
            bare, _ = timed(baseline, job, path, *rest)
            # A virtual machine is slow to hand out idle memory.
            timed(accelscope, "report", path, "--no-cache")
            whole, log = timed("/usr/bin/time", "-f", "%M", accelscope, "report", path, "--no-cache", "-vv")
            (reading,) = re.findall(r" read \S+ took ([\d.]+) ms", log)
            runs.append((bare, float(reading) / 1000, whole, int(log.split()[-1]) * 1024 / 1e6))
        bare, reading, whole, megabytes = map(min, zip(*runs, strict=True))
        print(
            f"| {title} | {path.stat().st_size / 1e6:.0f} MB | {bare:.2f} s | {reading / bare:.1f} × "
            f"| {whole / bare:.1f} ×, {whole:.1f} s | {megabytes:.0f} MB |",
            flush=True,
        )
        path.unlink()


if __name__ == "__main__":
    main(*sys.argv[1:])
