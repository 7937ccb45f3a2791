"""Run benchmark suites, and print each job's times, ratios and peak memory."""

import argparse
import importlib
import os
import pkgutil
import platform
from pathlib import Path

from benchmarks import suites
from benchmarks.harness import Bench


def main() -> None:
    known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(known)}; default: all")
    parser.add_argument("--scale", type=float, default=1, help="multiply every input's size")
    parser.add_argument("--repeat", type=int, default=3, help="runs of each quick process")
    parser.add_argument("--no-peers", action="store_true", help="leave out the other tools")
    parser.add_argument("--work", type=Path, default=Path(__file__).parent / ".work")
    options = parser.parse_args()
    if strange := set(options.suites) - set(known):
        parser.error(f"no such suite: {', '.join(strange)}")
    bench = Bench(options.work.absolute(), options.scale, options.repeat, not options.no_peers)
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name in options.suites or known:
        importlib.import_module(f"{suites.__name__}.{name}").run(bench)


main()
