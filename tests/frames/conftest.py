import json
import os
import signal
import subprocess
from pathlib import Path

import pyarrow
import pytest

PROGRAM = Path(os.environ["ACCELSCOPE"])


def rows(table):
    arrow = pyarrow.table(table)
    arrow.validate(full=True)
    return [list(row) for row in zip(*(column.to_pylist() for column in arrow.columns), strict=True)]


def screen(*arguments):
    return subprocess.run([PROGRAM, *arguments], capture_output=True, text=True, check=False).stdout


def answer(*arguments):
    return json.loads(screen(*arguments, "--format", "json"))


def pytest_collection_modifyitems(items):
    for item in items:  # The example has that planted in it.
        item.add_marker(pytest.mark.filterwarnings("ignore:truncated.*rank3"))


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def press_ctrl_c():
    """A shell's background job inherits SIGINT ignored, and Python then installs no handler."""
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: os.kill(os.getpid(), signal.SIGINT)
    signal.signal(signal.SIGINT, inherited)


@pytest.fixture
def job(tmp_path):
    subprocess.run([PROGRAM.with_name("make-example"), tmp_path / "job"], check=True, capture_output=True)
    return tmp_path / "job"
