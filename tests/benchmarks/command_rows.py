"""The rows that time the command as a whole process."""

import random
import sys
from itertools import islice
from pathlib import Path

from tests.benchmarks.bench import HUGE, LARGE, SMALL, Figure
from tests.benchmarks.changes import real_changes, two_sides
from tests.benchmarks.processes import interleaved, run

_LIBRARIES = """
import asyncio, subprocess, sys, ast_grep_py, typer
import google.protobuf.descriptor_pool, google.protobuf.internal.builder
subprocess.run(["git", "diff", *sys.argv[1:]], stdout=subprocess.PIPE, check=True)
"""
_FAULT = '\n\ndef remove_{0}(request):\n    os.system("rm " + request.args["name_{0}"])\n'


def start_up(bench):
    """A small review beside Python importing the libraries."""
    yield _start_up(bench, "Small change", [bench.project.change(*SMALL, number) for number in range(15)])
    if history := bench.options.history:
        yield _start_up(bench, "Real commits of that size", list(islice(real_changes(history, SMALL[0]), 15)))


def _start_up(bench, name, changes):
    def libraries(number):
        change = changes[number]
        return run([sys.executable, "-P", "-c", _LIBRARIES, change.base, change.head], cwd=change.folder)[0]

    costs = interleaved({"ours": lambda number: bench.review(changes[number])[0], "floor": libraries}, len(changes))
    ours, floor = costs["ours"], costs["floor"]
    return Figure(
        f"{name}, against importing the libraries and `git diff`",
        f"{_times(ours, floor)}: {ours}, against {floor.seconds:.2f} s",
        "at most 2.5 times; under 100 MiB",
        ours.seconds <= 2.5 * floor.seconds and ours.mebibytes < 100,
    )


def peers(bench):
    """A small review, by rules alone and with a model that answers at once, beside the peers."""

    def with_model(change):
        cost, result = bench.review(change, env=bench.instant_model)
        assert result["usage"]["calls"]
        return cost

    contenders = {"rules alone": lambda change: bench.review(change)[0], "an instant model": with_model}
    contenders |= {"PR-Agent": bench.pr_agent.improve} if bench.pr_agent else {}
    contenders |= {"Semgrep": bench.semgrep.scan} if bench.semgrep else {}
    costs = interleaved(
        {
            name: lambda number, work=work: work(bench.project.change(*SMALL, number))
            for name, work in contenders.items()
        },
        bench.options.rounds,
    )
    for mode, names, times, mebibytes in (
        ("rules alone", ("PR-Agent", "Semgrep"), 8, 100),
        ("an instant model", ("PR-Agent",), 4, 140),
    ):
        ours = costs[mode]
        yield Figure(
            f"Small change, whole process, {mode}", str(ours), f"under {mebibytes} MiB", ours.mebibytes < mebibytes
        )
        for name in (name for name in names if name in costs):
            ratio = costs[name].seconds / ours.seconds
            result = f"{ratio:.1f} times as fast; {name} takes {costs[name]}"
            yield Figure(f"… beside {name}", result, f"{times} times", ratio >= times)


def floor(bench):
    """Rules alone on 10,000 lines, beside reading and parsing both sides."""
    change = bench.large_project.change(*LARGE)
    command = [sys.executable, Path(__file__).with_name("floor.py"), change.folder, change.base, change.head]
    costs = interleaved({"ours": lambda _: bench.review(change)[0], "floor": lambda _: run(command)[0]}, rounds=3)
    ours, least = costs["ours"], costs["floor"]
    yield Figure(
        "Rules alone on 10,000 lines, against reading and parsing",
        f"{_times(ours, least)}: {ours}, against {least.seconds:.2f} s",
        "at most 5 times",
        ours.seconds <= 5 * least.seconds,
    )


def huge(bench):
    """100,000 lines in 1,000 files beside a tenth of that."""
    large, largest = (bench.large_project.change(*size) for size in (LARGE, HUGE))
    before, (cost, _), after = bench.review(large)[0], bench.review(largest), bench.review(large)[0]
    tenth = before._replace(seconds=(before.seconds + after.seconds) / 2)
    yield _growth("lines and files: 100,000 lines in 1,000 files", tenth, cost)
    yield Figure("Memory for 100,000 lines", f"{cost.mebibytes:.0f} MiB", "under 1 GiB", cost.mebibytes < 1024)


def tenfold(bench):
    """Ten times the lines of one file, the files, the findings, and the repository."""
    project, large = bench.project, bench.large_project
    small = project.change(*SMALL)
    sides = [{file.path: getattr(file, side) for file in small.whole.files} for side in ("before", "after")]
    pairs = {
        "lines: 3,000 in one file": [_in_one_file(project, lines) for lines in (300, 3_000)],
        "files: 500, with 5 lines each": [large.change(5 * files, files) for files in (50, 500)],
        "findings: 1,000": [_with_faults(project, count) for count in (100, 1_000)],
        f"repository: {len(large.code):,} files": [small, large.commit("same-change", *sides)],
    }
    for name, changes in pairs.items():
        yield _growth(name, *(bench.review(change)[0] for change in changes))


def _in_one_file(project, lines):
    """Real modules, joined into a file of four times the changed lines."""
    path = max(project.code, key=lambda path: len(project.code[path]))
    texts = (text for name, text in project.code.items() if Path(name).suffix == Path(path).suffix)
    text = ""
    while text.count("\n") < 4 * lines:
        text += next(texts) + "\n"
    before, after = two_sides(path, text, lines, random.Random(lines))
    return project.commit(f"one-file-{lines}", {path: before}, {path: after})


def _with_faults(project, count):
    """A fault in each file, because repeats within a file are one finding."""
    after = {f"views/view_{number}.py": "import os\n" + _FAULT.format(number) for number in range(count)}
    return project.commit(f"faults-{count}", {}, after)


def _growth(name, tenth, whole):
    memory = whole.mebibytes / tenth.mebibytes
    return Figure(
        f"Ten times the {name}",
        f"{whole.seconds / tenth.seconds:.1f} times the time, {memory:.1f} times the memory: {whole}",
        "at most 11 times",
        whole.seconds <= 11 * tenth.seconds and memory <= 11,
    )


def _times(cost, other):
    return f"{cost.seconds / other.seconds:.1f} times ({cost.processor / other.processor:.1f} in processor time)"
