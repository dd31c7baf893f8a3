"""Times and weighs whole processes."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

# A process inherits its parent's peak memory, so a small one stands between the benchmark and the command.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
seconds = time.perf_counter() - started
with open(sys.argv[1], "w") as report:
    print(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, file=report)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    processor: float  # seconds, with its children's
    mebibytes: float  # at its peak

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.mebibytes:.0f} MiB"


def run(command, *, env=None, cwd=None, statuses=(0,)):
    """The command's cost and its output."""
    outside = {name: value for name, value in os.environ.items() if not name.startswith(("PRPARTY_", "OTEL_"))}
    with tempfile.NamedTemporaryFile("r") as report:
        done = subprocess.run(
            [sys.executable, "-S", "-c", _LAUNCHER, report.name, *map(str, command)],
            env=outside | (env or {}),
            cwd=cwd,
            capture_output=True,
            text=True,
        )
        assert done.returncode in statuses, f"{command} gave {done.returncode}:\n{(done.stderr or done.stdout)[-2000:]}"
        return Cost(*map(float, report.read().split())), done.stdout


def median(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def interleaved(contenders, rounds):
    """Each contender's median cost. They take turns, so that a slow moment of the machine falls on all."""
    costs = [{name: measure(number) for name, measure in contenders.items()} for number in range(rounds)]
    return {name: median([each[name] for each in costs]) for name in contenders}


def resident(pid, field="VmRSS"):
    """Mebibytes of a running process and its children; "VmHWM" gives each one's peak. Needs Linux."""
    folder = Path(f"/proc/{pid}")
    try:
        status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
        children = [child for file in folder.glob("task/*/children") for child in file.read_text().split()]
        return int(status[field].split()[0]) / 1024 + sum(resident(child, field) for child in children)
    except (FileNotFoundError, ProcessLookupError, KeyError):  # it has just ended
        return 0.0
