"""Profiles, and their tables."""

from __future__ import annotations

import json
import os
import pathlib
import shlex
import weakref
from collections.abc import Iterable, Mapping
from typing import Any

from accelscope import _core
from accelscope._library import Path
from accelscope._program import run_command
from accelscope._reading import Numbers, Reading, Text, checked_top, warn_about
from accelscope._table import Table, in_frame
from accelscope._viewer import Viewer
from accelscope._what_if import Prediction


def _plural(name: str) -> str:
    if name.endswith("y"):
        return name[:-1] + "ies"
    return name + ("es" if name.endswith("s") else "s")


class Profile:
    """What `accelscope.open` gives. A table is `profile["kernel_family"]` or `profile.kernel_families`."""

    def __init__(self, paths: list[bytes], reading: Reading) -> None:
        self._inputs = _core.InputFiles()
        self._loaded = self._inputs.collect(
            lambda: _core.LoadedProfile(paths, reading.for_core(), reading.steps, reading.start, reading.end)
        )
        self._reading = reading
        self.paths = [pathlib.Path(os.fsdecode(path)).absolute() for path in paths]

    @property
    def tables(self) -> list[str]:
        """Their names, as in SQL and in docs/tables.md."""
        return self._loaded.table_names()

    def sql(self, statements: str) -> Table:
        """The last result of the statements. Views and tables that they make last for later calls."""
        return Table(self._loaded.sql(statements), self._inputs)

    def report(self, *, all: bool = False, top: int = 8) -> Text:
        """The screen of `accelscope report`."""
        return Text(os.fsdecode(self._loaded.report(all, checked_top(top))))

    def brief(self) -> dict[str, Any]:
        """The JSON of `accelscope report --brief`."""
        answer: dict[str, Any] = json.loads(self._loaded.brief(os.fsencode(shlex.join(self._arguments()))))
        return answer

    def has_finding(self, *kinds: str) -> bool:
        """Whether `--fail-on` would fail, for these kinds or for any.

        Raises `accelscope.Error` where the profile cannot tell, and says what would settle it.
        """
        return self._loaded.has_finding(list(kinds or ["any"]))

    def export(self, path: Path) -> None:
        """Writes what `accelscope export` does. The name's ending chooses the form."""
        run_command(["export", *self._arguments()], output=path)

    def _arguments(self) -> list[str]:
        return [*map(str, self.paths), *self._reading.as_flags(), *self._reading.selection_flags()]

    def what_if(
        self, *, scale: Mapping[str, float] | None = None, without: str | Iterable[str] = ()
    ) -> Prediction:
        """Replays the steps with a change, as `accelscope what-if` does.

        `scale` maps regular expressions to factors, such as {"aten::mm": 0.5}.
        `without` takes kinds of findings.
        """
        scales = [f"{pattern}={factor}" for pattern, factor in (scale or {}).items()]
        kinds = [without] if isinstance(without, str) else list(without)
        return Prediction(self._loaded.what_if(scales, kinds), self._inputs)

    def view(self, *, port: int = 0, proxy: str | None = None, height: int = 720) -> Viewer:
        """Starts the viewer, which a notebook shows below the cell. It runs until it or Python is stopped.

        `proxy` is the address under which a browser reaches a port of this machine, such as
        "https://hub.example.org/user/me/proxy/{port}". `height` is the frame's, in pixels.
        """
        return Viewer(["view", *self._reading.as_flags(), *map(str, self.paths)], port, proxy, height)

    def __repr__(self) -> str:
        more = f" and {len(self.paths) - 1:,} more" if len(self.paths) > 1 else ""
        return f"<accelscope.Profile of {self.paths[0]}{more}>"

    def _repr_html_(self) -> str:
        return in_frame(os.fsdecode(self._loaded.html(None, 8)), 720)

    def __getitem__(self, name: str) -> Table:
        return self._table(name, KeyError)

    def __getattr__(self, name: str) -> Table:
        return self._table(name, AttributeError)

    def _table(self, name: str, failure: type[Exception]) -> Table:
        table = None if str(name).startswith("_") else self._loaded.sql_name(str(name))
        if table is None:
            raise failure(f"a profile has no table '{name}'. Its `tables` lists them.")
        alive = weakref.ref(self)  # A small table must not keep a large profile in memory.

        def charts() -> str:
            profile = alive()
            return "" if profile is None else os.fsdecode(profile._loaded.html(table, 12))

        return Table(self._loaded.table(table), self._inputs, charts)

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *map(_plural, self.tables)]


def encoded_paths(given: Iterable[Path | Iterable[Path]]) -> list[bytes]:
    lists = ([one] if isinstance(one, str | bytes | os.PathLike) else one for one in given)
    if paths := [os.fsencode(path) for one in lists for path in one]:
        return paths
    raise _core.Error("no input. Give a profile, or a folder that holds some.")


def path_words(given: Iterable[Path | Iterable[Path]]) -> list[str]:
    """Absolute, so that the command takes none for a flag."""
    return [str(pathlib.Path(os.fsdecode(path)).absolute()) for path in encoded_paths(given)]


def open(
    *paths: Path | Iterable[Path],
    ranks: Numbers | None = None,
    steps: Numbers | None = None,
    start: str | None = None,
    end: str | None = None,
    communication: str | Iterable[str] = (),
    step_name: str = "",
    step_time: str | None = None,
    peak: str | None = None,
    fix_device_clock: bool = False,
    cache: bool = True,
    threads: int | None = None,
) -> Profile:
    """Reads profiles, or folders that hold them. The options are the command line's flags of the same names.

    `start` and `end` are --from and --to, as "1.5s".
    Raises `Error` with the command line's message, and warns with `ProfileWarning` of what it read around.
    """
    reading = Reading.of(ranks, communication, step_name, fix_device_clock, cache, threads)
    reading.select(steps, start, end)
    reading.step_time = None if step_time is None else str(step_time)
    reading.peak = None if peak is None else str(peak)
    profile = Profile(encoded_paths(paths), reading)
    warn_about(profile._loaded.problems())
    return profile
