import json
import os
import subprocess
import sys

TRAIN = """
import time, torch
with torch.profiler.profile() as profile:
    time.sleep(0.6)
    with torch.profiler.record_function("busy"):
        end = time.process_time() + 1
        while time.process_time() < end:
            torch.ones(300, 300) @ torch.ones(300, 300)
profile.export_chrome_trace("profile.json")
"""

# The command's CPU seconds in the samples that touch the profile's range, and its use shortly before.
AROUND_THE_RANGE = """
WITH busy AS (SELECT ts, ts + dur AS until FROM slice WHERE name = 'busy'),
     cpu AS (SELECT ts, lead(ts) OVER (ORDER BY ts) AS until, value FROM counter
             JOIN counter_track t ON t.id = track_id WHERE group_name = 'Command' AND name = 'CPU')
SELECT sum(value * max(0, min(cpu.until, busy.until) - max(cpu.ts, busy.ts))) / 1e11,
       max(value * (cpu.ts BETWEEN busy.ts - 400e6 AND busy.ts - 300e6))
FROM cpu, busy
"""


def test_a_pytorch_profile_lies_on_the_recordings_clock(tmp_path):
    def accelscope(*words):
        variables = {**os.environ, "OMP_NUM_THREADS": "1", "XDG_CACHE_HOME": str(tmp_path)}
        return subprocess.check_output([os.environ["ACCELSCOPE"], *words], cwd=tmp_path, env=variables)

    accelscope("record", "-o", "run", "--interval-ms", "50", "--", sys.executable, "-c", TRAIN)
    [[seconds, before]] = json.loads(accelscope("sql", ".", "--format", "json", "-q", AROUND_THE_RANGE))[
        "rows"
    ]
    assert 0.9 < seconds < 1.1
    assert before < 25
    assert json.loads(accelscope("report", ".", "--format", "json"))["problems"] == []
