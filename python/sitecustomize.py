"""Lets ACCELSCOPE_DUMP reach every worker: Python runs it at its start if this folder is on PYTHONPATH."""

import importlib.machinery
import importlib.util
import os
import sys
from pathlib import Path

if os.environ.get("ACCELSCOPE_DUMP"):
    from accelscope._autostart import start

    start()

# The one that this file hides still runs.
_others = [folder for folder in sys.path if Path(folder).resolve() != Path(__file__).resolve().parent]
if (_hidden := importlib.machinery.PathFinder.find_spec("sitecustomize", _others)) and _hidden.loader:
    _hidden.loader.exec_module(importlib.util.module_from_spec(_hidden))
