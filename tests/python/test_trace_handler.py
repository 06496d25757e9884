import json
import os
import subprocess

import pytest
import torch

import accelscope


def train(handler):
    schedule = torch.profiler.schedule(wait=0, warmup=1, active=2, repeat=2)
    with torch.profiler.profile(schedule=schedule, on_trace_ready=handler) as profiler:
        for _ in range(6):
            torch.ones(8, 8) @ torch.ones(8, 8)
            profiler.step()


def files_in(folder):
    return sorted(str(file.relative_to(folder)) for file in folder.rglob("*") if not file.is_dir())


def test_each_trace_is_kept_and_reported_and_a_rerun_replaces_none(tmp_path, capsys):
    train(accelscope.trace_handler(tmp_path))
    assert capsys.readouterr().err.count("PyTorch trace: 1 rank") == 2
    train(accelscope.trace_handler(tmp_path, report=False))
    assert "accelscope" not in capsys.readouterr().err
    assert files_in(tmp_path) == [f"step{step}/rank0.json" for step in ("3-2", "3", "6-2", "6")]
    query = "SELECT count(*) FROM slice WHERE name = 'aten::mm'"
    command = [
        os.environ["ACCELSCOPE"],
        "sql",
        tmp_path / "step3",
        "--no-cache",
        "--format=json",
        "-q",
        query,
    ]
    assert json.loads(subprocess.check_output(command))["rows"] == [[2]]


def test_other_ranks_write_under_their_number_and_print_nothing(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("RANK", "5")
    train(accelscope.trace_handler(tmp_path))
    assert files_in(tmp_path) == ["step3/rank5.json", "step6/rank5.json"]
    assert "accelscope" not in capsys.readouterr().err


def test_a_folder_that_cannot_be_written_does_not_end_the_training(tmp_path):
    (tmp_path / "file").touch()
    with pytest.warns(UserWarning, match="a trace could not be handled in .*file"):
        train(accelscope.trace_handler(tmp_path / "file"))


def facts_of(trace):
    command = [os.environ["ACCELSCOPE"], "report", trace, "--no-cache", "--all", "--format=json"]
    report = json.loads(subprocess.check_output(command))
    return {fact["key"]: fact["value"] for fact in report["facts"]}, [
        step["step"] for step in report["steps"]
    ]


def test_a_loop_is_timed_without_the_profiler_then_traced_and_reported_at_its_end(tmp_path, capsys):
    is_on = []
    with accelscope.profile(tmp_path, skip=1, timed=3, steps=2) as profiler:
        for _ in range(12):
            is_on.append(torch.autograd._profiler_enabled())
            torch.ones(8, 8) @ torch.ones(8, 8)
            profiler.step()
        assert "PyTorch trace" not in capsys.readouterr().err
    assert "PyTorch trace: 1 rank" in capsys.readouterr().err
    assert [step for step, on in enumerate(is_on) if on] == [6, 7]
    assert files_in(tmp_path) == ["step8/rank0.json"]
    facts, steps = facts_of(profiler.trace)
    assert facts["profile.true_step_ns"] == profiler.true_step_ns > 0
    assert steps[:2] == [6, 7]


@pytest.mark.parametrize("count", [0, 5, 6, 7])
def test_a_loop_that_ends_early_says_so_and_keeps_what_was_traced(tmp_path, count):
    with (
        pytest.warns(UserWarning, match=f"needs 8 calls of step.., and the loop made {count}"),
        accelscope.profile(tmp_path, skip=1, timed=3, steps=2) as profiler,
    ):
        for _ in range(count):
            profiler.step()
    assert (profiler.trace is not None) == (count == 7)
