"""Time processes, keep peers in their own environments, and print the comparison."""

import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

ONEFOLD = Path(sys.executable).with_name("onefold")
LONG_RUN_SECONDS = 15

# A child's peak memory starts from its parent's, so a small process does the starting.
_STARTER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
open(sys.argv[1], "w").write(f"{time.perf_counter() - start} {usage.ru_maxrss}")
sys.exit(os.waitstatus_to_exitcode(status))
"""


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float
    stdout: str = ""

    def __add__(self, later: "Timing") -> "Timing":
        return Timing(self.seconds + later.seconds, max(self.peak_mb, later.peak_mb), later.stdout)


@dataclass(frozen=True)
class Bench:
    work: Path
    scale: float
    repeat: int
    peers: bool

    def size(self, usual: int) -> int:
        return max(10, int(usual * self.scale))

    def once(self) -> "Bench":
        return replace(self, repeat=1)

    def folder(self, name: str) -> Path:
        """An empty folder for one job."""
        folder = self.work / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        return folder

    def environment(self, name: str, *requirements: str) -> Path:
        """The `bin` folder of a peer's own environment, installed on first use."""
        home = self.work / "peers" / name
        if not (home / "installed").exists():
            subprocess.run([sys.executable, "-m", "venv", "--clear", home], check=True)
            subprocess.run([home / "bin/pip", "install", "--quiet", *requirements], check=True)
            (home / "installed").touch()
        return home / "bin"

    def time(
        self,
        command: Sequence[str | Path],
        folder: Path,
        before: Callable[[], object] = lambda: None,
    ) -> Timing:
        """The median run of a process; a long one runs once. `before` resets what it changes."""
        runs: list[Timing] = []
        while len(runs) < self.repeat and not (runs and runs[0].seconds > LONG_RUN_SECONDS):
            before()
            runs.append(_run(command, folder))
        seconds = statistics.median(run.seconds for run in runs)
        return Timing(seconds, max(run.peak_mb for run in runs), runs[-1].stdout)

    def report(self, job: str, timings: Mapping[str, Timing]) -> None:
        """Print each timing, and its ratio to the first."""
        print(f"\n{job}")
        first = next(iter(timings.values()))
        for name, timing in timings.items():
            ratio = timing.seconds / first.seconds
            figures = f"{timing.seconds:8.2f} s {ratio:7.2f}x {timing.peak_mb:7.0f} MB"
            print(f"  {name:<36}{figures}", flush=True)


def expect(what: str, found: object, wanted: object) -> None:
    """A time counts only for the right result."""
    if found != wanted:
        raise SystemExit(f"{what}: found {found}, expected {wanted}")


def _run(command: Sequence[str | Path], folder: Path) -> Timing:
    with tempfile.NamedTemporaryFile("r") as figures:
        starter = [sys.executable, "-S", "-c", _STARTER, figures.name]
        done = subprocess.run([*starter, *command], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(f"{command} failed:\n{done.stderr[-2000:]}")
        seconds, peak = map(float, figures.read().split())
    return Timing(seconds, peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024), done.stdout)
