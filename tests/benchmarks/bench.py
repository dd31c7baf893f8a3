"""What the rows share: the code, its repositories, the peers, and the ways to ask for a review."""

import itertools
import json
import tempfile
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks.changes import Project, installed_code, read_code
from tests.benchmarks.model import scripted_model
from tests.benchmarks.peers import PrAgent, Semgrep
from tests.benchmarks.processes import run
from tests.support.repositories import PRPARTY

# Changed lines, and the files that they are spread over.
SMALL, USUAL, LONG, LARGE, HUGE = (100, 3), (400, 8), (2_000, 20), (10_000, 100), (100_000, 1_000)
REPOSITORY_FILES = 500


class Figure(NamedTuple):
    """One line of the table. `reached` is None where there is no target."""

    measure: str
    result: str
    target: str = ""
    reached: bool | None = None

    def __str__(self):
        verdict = {True: "reached", False: "missed", None: ""}[self.reached]
        return f"| {self.measure} | {self.result} | {self.target} | {verdict} |"


class Bench(ExitStack):
    def __init__(self, options):
        super().__init__()
        self.options = options
        self.folder = Path(options.keep or self.enter_context(tempfile.TemporaryDirectory(prefix="prparty-bench-")))
        self.folder.mkdir(parents=True, exist_ok=True)
        self.slow_gateway = None
        self.numbers = itertools.count()  # for changes and folders that nothing has seen yet

    @cached_property
    def _code(self):
        return read_code([self.options.code] if self.options.code else installed_code(), self.options.seed)

    @cached_property
    def project(self):
        return self._project_of(dict(itertools.islice(self._code.items(), REPOSITORY_FILES)), "project")

    @cached_property
    def large_project(self):
        """Ten times the files, and the usual project's are among them."""
        return self._project_of(dict(itertools.islice(self._code.items(), 10 * REPOSITORY_FILES)), "large-project")

    def _project_of(self, code, name):
        return Project(self.folder / name, code, self.options.seed)

    @cached_property
    def instant_model(self):
        return self.enter_context(scripted_model())

    @cached_property
    def pr_agent(self):
        if not self.options.pr_agent:
            return None
        model = self.enter_context(scripted_model(peer=True))
        return PrAgent(self.options.pr_agent, self.folder, model["PRPARTY_MODEL_URL"])

    @cached_property
    def semgrep(self):
        return self.options.semgrep and Semgrep(self.options.semgrep, self.folder, self.options.semgrep_rules)

    def review(self, change, *arguments, env=None):
        """The cost of the whole command, and its result, which must be complete."""
        cost, result = self.command("review", *change.arguments, *arguments, env=env)
        assert result["complete"], result["gaps"]
        return cost, result

    def evaluate(self, change, *arguments, env=None):
        return self.command("evaluate", change.head, "--repo", change.folder, *arguments, env=env)

    def command(self, *arguments, env=None):
        home = {"PRPARTY_HOME": str(self.folder / f"home-{next(self.numbers)}")}  # so that no answer is remembered
        cost, output = run([PRPARTY, *arguments, "--format", "json"], env=home | (env or {}), statuses=(0, 1, 3))
        return cost, json.loads(output)
