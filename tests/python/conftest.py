import json
import os
import subprocess

import pytest


class Command:
    """`accelscope dump`, run in the test's folder."""

    def run(self, *arguments, **options):
        command = [os.environ["ACCELSCOPE"], "dump", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    def json(self, *arguments):
        result = self.run(*arguments, "--format", "json")
        assert result.returncode < 2, result.stderr
        return json.loads(result.stdout)

    def tensors(self, path, *keys):
        return [tuple(tensor[key] for key in keys) for tensor in self.json("show", path)["tensors"]]


@pytest.fixture
def dump(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command()
