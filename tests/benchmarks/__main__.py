"""`make bench`: prints the table in docs/performance.md."""

import argparse
import sys
import time
from pathlib import Path

from tests.benchmarks import command_rows, council_rows, gateway_rows, survey
from tests.benchmarks.bench import Bench

ROWS = {
    row.__name__.replace("_", "-"): row
    for row in (
        command_rows.start_up,
        command_rows.peers,
        gateway_rows.warm,
        gateway_rows.slow_model,
        council_rows.council,
        command_rows.floor,
        command_rows.huge,
        command_rows.tenfold,
        gateway_rows.streams,
        gateway_rows.neighbour,
        gateway_rows.in_a_row,
        survey.survey,
    )
}


def _options():
    listing = "\n".join(f"  {name:12}{row.__doc__}" for name, row in ROWS.items())
    parser = argparse.ArgumentParser(
        "python -m tests.benchmarks", epilog=f"rows:\n{listing}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help="by default, all")
    for flag, meaning in (
        ("--code", "derive the changes from this code, in place of the installed Python"),
        ("--pr-agent", "a virtual environment with PR-Agent"),
        ("--semgrep", "a virtual environment with Semgrep"),
        ("--semgrep-rules", "a folder of Semgrep's rules"),
        ("--history", "a git repository whose real commits add a line to start-up and to council"),
        ("--keep", "a new folder in which to leave the repositories, for profiling"),
    ):
        parser.add_argument(flag, type=lambda path: Path(path).resolve(), metavar="DIR", help=meaning)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=3, help="turns beside the peers")
    parser.add_argument("--delay", type=float, default=2.0, help="T: the slow model's seconds for a call")
    parser.add_argument("--speed", type=float, help="its output tokens a second, which add to T")
    parser.add_argument("--reviews", type=int, default=10_000, help="how many reviews in a row")
    options = parser.parse_args()
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no row is named {unknown.pop()}; the rows are {', '.join(ROWS)}")
    if bool(options.semgrep) != bool(options.semgrep_rules):
        parser.error("--semgrep and --semgrep-rules go together")
    return options


def main():
    options = _options()
    print("| measure | result | target | |\n|---|---|---|---|", flush=True)
    with Bench(options) as bench:
        for name in options.rows or ROWS:
            started = time.monotonic()
            for figure in ROWS[name](bench):
                print(figure, flush=True)
            print(f"{name} took {time.monotonic() - started:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    main()
