"""Runs every module here that has a ``rows()``, or those that are named."""

import importlib
import os
import pkgutil
import platform
import sys
from importlib import metadata

import benchmarks
from jostle.core import pool


def main() -> None:
    found = [module.name for module in pkgutil.iter_modules(benchmarks.__path__)]
    names = sys.argv[1:] or [name for name in found if name not in ("__main__", "timing")]
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in ("numba", "numpy"))
    print(f"{platform.machine()}, {os.cpu_count()} cores, {pool.threads()} threads; {versions}")
    for name in names:
        print(f"\n{name}")
        for row in importlib.import_module(f"benchmarks.{name}").rows():
            print(f"  {row}", flush=True)


if __name__ == "__main__":  # Dask's workers import this too.
    main()
