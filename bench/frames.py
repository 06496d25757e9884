"""The frames part of bench/run: prints Markdown rows. usage: frames.py TRACE"""

import sys
import time
from collections.abc import Callable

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
print("\n| Python | Time | Ratio |\n|---|---:|---|")
ratio = f"{by_rows / direct:.0f} × faster than through SQL"
print(f"| {len(profile.slices):,} slices into pandas | {direct:.2f} s | {ratio} |")
print(f"| The same, with opening from the cache | {reopened:.2f} s | |")
