"""Profiles, and their tables."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable

from accelscope import _core
from accelscope._library import Path
from accelscope._table import Table

_MOST_WARNINGS = 10


class ProfileWarning(UserWarning):
    """Something was wrong with an input, and the rest was read."""


def _plural(name: str) -> str:
    if name.endswith("y"):
        return name[:-1] + "ies"
    return name + ("es" if name.endswith("s") else "s")


class Profile:
    """What `accelscope.open` gives. A table is `profile["kernel_family"]` or `profile.kernel_families`."""

    def __init__(self, loaded: _core.LoadedProfile) -> None:
        self._loaded = loaded

    @property
    def tables(self) -> list[str]:
        """Their names, as in SQL and in docs/tables.md."""
        return self._loaded.table_names()

    def sql(self, statements: str) -> Table:
        """The last result of the statements. Views and tables that they make last for later calls."""
        return Table(self._loaded.sql(statements))

    def __getitem__(self, name: str) -> Table:
        return Table(self._loaded.table(name))

    def __getattr__(self, name: str) -> Table:
        for table in [] if name.startswith("_") else self.tables:
            if name in (table, _plural(table)):
                return self[table]
        raise AttributeError(f"a profile has no table '{name}'. Its `tables` lists them.")

    def __dir__(self) -> Iterable[str]:
        return [*super().__dir__(), *map(_plural, self.tables)]


def open(
    *paths: Path,
    ranks: str | int | Iterable[int] | None = None,
    communication: str | Iterable[str] = (),
    step_name: str = "",
    fix_device_clock: bool = False,
    cache: bool = True,
    threads: int | None = None,
) -> Profile:
    """Reads profiles, or folders that hold them. The options are the command line's flags of the same names.

    Raises `Error` with the command line's message, and warns with `ProfileWarning` of what it read around.
    """
    if not paths:
        raise _core.Error("no input. Give a profile, or a folder that holds some.")
    if threads is not None and not 1 <= threads <= 1024:
        raise _core.Error(f"threads cannot be {threads}. It takes 1 to 1024.")
    if ranks is not None and not isinstance(ranks, str):
        ranks = ",".join(map(str, ranks)) if isinstance(ranks, Iterable) else str(ranks)
    patterns = [communication] if isinstance(communication, str) else list(communication)
    files = [os.fsencode(path) for path in paths]
    loaded = _core.LoadedProfile(files, ranks, patterns, step_name, fix_device_clock, cache, threads)
    problems = [os.fsdecode(problem) for problem in loaded.problems()]
    if len(problems) > _MOST_WARNINGS:
        problems[_MOST_WARNINGS:] = [f"{len(problems) - _MOST_WARNINGS} more; `problems` lists them all"]
    for problem in problems:
        warnings.warn(problem, ProfileWarning, stacklevel=2)
    return Profile(loaded)
