"""One trial in a process of its own: python -m tests.benchmarks.trial MODULE.FUNCTION ARG..."""

import importlib
import json
import os
import sys

if __name__ == "__main__":
    module, function = sys.argv[1].split(".")
    figures = getattr(importlib.import_module(f"tests.benchmarks.{module}"), function)(*sys.argv[2:])
    print(json.dumps(figures or {}), flush=True)
    os._exit(0)
