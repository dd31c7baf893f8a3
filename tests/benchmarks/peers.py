"""PR-Agent and Semgrep, kept offline. Each is installed in a virtual environment of its own, outside the project."""

import json
import os

import yaml

from tests.benchmarks.changes import git
from tests.benchmarks.processes import run


class PrAgent:
    def __init__(self, environment, folder, model_url):
        self._command, self._folder = environment / "bin/pr-agent", folder
        [tokenizers] = environment.glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers")
        self._settings = {
            "OPENAI__API_BASE": model_url,
            "OPENAI__KEY": "none",
            "CONFIG__MODEL": "openai/mock",
            "CONFIG__FALLBACK_MODELS": "[]",
            "CONFIG__CUSTOM_MODEL_MAX_TOKENS": "32000",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "TIKTOKEN_CACHE_DIR": str(tokenizers),
        }

    def improve(self, change):
        (self._folder / "change.diff").write_text(change.diff)
        command = [self._command, "--diff-file", "change.diff", "improve"]
        cost, output = run(command, env=self._settings, cwd=self._folder)
        assert "Guard it" in output, f"PR-Agent did not give the model's suggestion:\n{output[-2000:]}"
        return cost


class Semgrep:
    def __init__(self, environment, folder, rules):
        """`rules` is a folder of rule files. They are joined, because Semgrep loads one file sooner than many."""
        self._programs, self._folder, self._rules = environment / "bin", folder, folder / "semgrep.json"
        files = [file for file in sorted(rules.rglob("*.y*ml")) if ".test." not in file.name]
        joined = [rule for file in files for rule in yaml.safe_load(file.read_text())["rules"]]
        self.rule_count = len(joined)
        unique = [rule | {"id": f"{rule['id']}-{number}"} for number, rule in enumerate(joined)]
        self._rules.write_text(json.dumps({"rules": unique}))

    def scan(self, change):
        git(change.folder, "checkout", "-qf", change.head)
        offline = ["--metrics=off", "--disable-version-check", "--config", self._rules]
        command = ["semgrep", "scan", *offline, "--baseline-commit", change.base, "--json"]
        settings = {"PATH": f"{self._programs}{os.pathsep}{os.environ['PATH']}", "HOME": str(self._folder)}
        cost, output = run(command, env=settings, cwd=change.folder)
        assert "results" in json.loads(output)
        return cost
