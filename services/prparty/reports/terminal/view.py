"""Turns a stream of events into text."""

from typing import Self

from rich.console import Console

from prparty.domain.party import MEMBERS
from prparty.reports import wording
from prparty.reports.terminal.battle import Battle, hp_bar
from prparty.reports.terminal.ending import show_omissions, show_verdict
from prparty.reports.terminal.finding import show_briefly, show_finding
from prparty.reports.terminal.progress import Progress
from prparty.reports.terminal.screen import Screen, line
from prparty.reports.text import counted
from prparty.v1.event_pb2 import Event, ReviewStart, StageComplete
from prparty.v1.review_pb2 import ReviewResult
from prparty.v1.stage_pb2 import Stage


class TerminalView:
    """A context manager. The review goes to stdout, or to `console`; progress goes to stderr."""

    def __init__(self, plain: bool = False, verbose: bool = False, console: Console | None = None) -> None:
        self._plain = plain
        self._verbose = verbose
        self._screen = Screen(console)
        self._battle = Battle(self._screen)
        self._progress = Progress()
        self._model = ""
        self._has_files = False
        self._doing = "Reading the change"

    def __enter__(self) -> Self:
        self._progress.show(self._doing)
        return self

    def __exit__(self, *_: object) -> None:
        self._progress.hide()

    def show(self, event: Event) -> None:
        self._progress.hide()
        match event.WhichOneof("kind"):
            case "review_start":
                self._start(event.review_start)
            case "stage_complete":
                self._stage_ended(event.stage_complete)
            case "review_complete":
                self._end(event.review_complete)
                return
            case "evaluation_start" | "round_start" | "agent_complete" | "evaluation_complete":
                self._council(event)
            case _ if self._has_files and not self._plain:
                self._role_play(event)
        self._progress.show(self._doing)

    def _start(self, start: ReviewStart) -> None:
        self._model = start.model
        self._doing = "Running the rules"
        self._has_files = start.files > 0
        if not self._has_files:
            return
        screen = self._screen
        size = f"{counted(start.files, 'file')}, +{start.added_lines:,} -{start.removed_lines:,}"
        facts = line(screen.dotted(size, f"rules and {start.model}" if start.model else "rules only"), "dim")
        if self._plain:
            screen.write(line(start.description.title or "Review", "bold"))
            screen.write(facts)
            return
        screen.heading(line("PR PARTY", "bold"), "  ", line("A pull request draws near", "dim"))
        screen.space()
        if start.description.title:
            screen.write(line(start.description.title, "bold"), indent="   ")
        screen.write(facts, indent="   ")
        screen.row("   ", hp_bar(screen, 0))

    def _stage_ended(self, ended: StageComplete) -> None:
        if ended.stage == Stage.STAGE_RULES and self._model:
            self._doing = f"{self._model} is reading the change"
            if ended.findings:
                self._screen.heading(line("Found by the rules so far", "bold"))
            for finding in ended.findings:
                show_briefly(self._screen, finding)
        elif ended.stage == Stage.STAGE_SEARCH:
            self._doing = "Checking the candidates"
        elif ended.stage == Stage.STAGE_VALIDATION:
            self._doing = "Weighing the findings"

    def _role_play(self, event: Event) -> None:
        match event.WhichOneof("kind"):
            case "character_start":
                self._doing = f"{MEMBERS[event.character_start.character_id].name} is thinking"
            case "finding":
                self._battle.strike(event.finding)
            case "character_complete":
                self._battle.end_turn(event.character_complete, timed_out=False)
            case "character_timeout":
                self._battle.end_turn(event.character_timeout, timed_out=True)
            case "dialogue":
                self._battle.talk(event.dialogue)

    def _council(self, event: Event) -> None:
        from prparty.reports.evaluation.terminal import show_event

        self._doing = "The council is sitting"
        show_event(self._screen, event)

    def _end(self, result: ReviewResult) -> None:
        screen = self._screen
        if wording.nothing_changed(result):
            screen.write("Nothing changed, so there is nothing to review.")
            return
        # In the plain view that is all of them; otherwise those that a failed service left without a character.
        unspoken = [finding for finding in result.findings if finding.id not in self._battle.shown]
        if unspoken and not self._plain:
            screen.heading(line("Findings that no character took up", "bold"))
        for finding in unspoken:
            show_finding(screen, finding, blow=not self._plain)
        show_omissions(screen, result, verbose=self._verbose)
        show_verdict(screen, result, plain=self._plain)
