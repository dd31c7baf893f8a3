"""Times and weighs whole processes."""

import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

_SAMPLE_SECONDS = 0.5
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
        launcher = subprocess.Popen(
            [sys.executable, "-S", "-c", _LAUNCHER, report.name, *map(str, command)],
            env=outside | (env or {}),
            cwd=cwd,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        (output, errors), together = _watch(launcher)
        assert launcher.returncode in statuses, f"{command} gave {launcher.returncode}:\n{(errors or output)[-2000:]}"
        seconds, processor, largest = map(float, report.read().split())
        return Cost(seconds, processor, max(largest, together)), output


def _watch(launcher):
    """Its streams, and the most memory that the processes under it were seen to hold together."""
    together = 0.0
    while True:
        try:
            return launcher.communicate(timeout=_SAMPLE_SECONDS), together
        except subprocess.TimeoutExpired:
            together = max(together, sum(map(resident, _children(launcher.pid))))


def median(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def interleaved(contenders, rounds):
    """Each contender's median cost. They take turns, so that a slow moment of the machine falls on all."""
    costs = [{name: measure(number) for name, measure in contenders.items()} for number in range(rounds)]
    return {name: median([each[name] for each in costs]) for name in contenders}


def resident(pid, field="VmRSS"):
    """Mebibytes of a running process and its children; "VmHWM" gives each one's peak. Needs Linux."""
    with suppress(FileNotFoundError, ProcessLookupError, KeyError):  # it has just ended
        status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
        return int(status[field].split()[0]) / 1024 + sum(resident(child, field) for child in _children(pid))
    return 0.0


def _children(pid):
    with suppress(FileNotFoundError, ProcessLookupError):
        return [child for file in Path(f"/proc/{pid}").glob("task/*/children") for child in file.read_text().split()]
    return []
