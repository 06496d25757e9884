"""The frames part of bench/run: prints Markdown rows. usage: frames.py TRACE JOB"""

import sys
import time
from collections.abc import Callable

import duckdb
import pyarrow

import accelscope


def shortest(work: Callable[[], object], rounds: int) -> float:
    times = []
    for _ in range(rounds):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


profile = accelscope.open(sys.argv[1])
by_rows = shortest(lambda: profile.sql("SELECT * FROM slice").to_pandas(), 2)
direct = shortest(lambda: profile.slices.to_pandas(), 5)
reopened = shortest(lambda: accelscope.open(sys.argv[1]).slices.to_pandas(), 5)
job = accelscope.open(sys.argv[2])
query = "SELECT name, count(*), sum(dur) FROM slice GROUP BY name"
peer = duckdb.connect()
peer.register("columns", pyarrow.table(job.slices))
peer.execute("CREATE TABLE slice AS SELECT name, dur FROM columns")
if sorted(peer.sql(query).fetchall()) != sorted(tuple(row.values()) for row in job.sql(query)):
    sys.exit("DuckDB's groups differ")
grouped = shortest(lambda: job.sql(query), 5)
in_duckdb = shortest(lambda: peer.sql(query).fetchall(), 5)
print("\n| Python | Time | Ratio |\n|---|---:|---|")
ratio = f"{by_rows / direct:.0f} × faster than through SQL"
print(f"| {len(profile.slices):,} slices into pandas | {direct:.2f} s | {ratio} |")
print(f"| The same, with opening from the cache | {reopened:.2f} s | |")
ratio = f"{grouped / in_duckdb:.1f} × DuckDB"
print(f"| SQL that groups {len(job.slices):,} slices by name | {grouped:.2f} s | {ratio} |")
