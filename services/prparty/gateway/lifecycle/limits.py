"""How much work one gateway takes on. Past a limit it refuses at once, and says when to try again."""

import math
import time
from collections import Counter
from dataclasses import dataclass

from prparty.runtime.errors import BadInput, Busy
from prparty.runtime.rpc.options import MAX_MESSAGE_BYTES

_RETRY_SECONDS = 2.0  # about the time of a review
_LARGEST_REQUESTS_AT_ONCE = 4  # a run holds several copies of its change in memory


@dataclass(frozen=True)
class Limits:
    max_request_mb: int = 64
    max_runs: int = 128
    max_team_runs: int = 0  # 0 is half of max_runs, so that one team cannot shut out the others
    runs_per_minute: int = 1200  # for each team

    def __post_init__(self) -> None:
        if not 1 <= self.max_request_mb <= MAX_MESSAGE_BYTES >> 20:
            raise BadInput(f"PRPARTY_MAX_REQUEST_MB must be from 1 to {MAX_MESSAGE_BYTES >> 20}")
        if min(self.max_runs, self.runs_per_minute, self.max_team_runs + 1) < 1:
            raise BadInput("PRPARTY_MAX_RUNS, PRPARTY_MAX_TEAM_RUNS and PRPARTY_RUNS_PER_MINUTE must be above 0")

    @property
    def max_request_bytes(self) -> int:
        return self.max_request_mb << 20


class Admission:
    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._running: Counter[str] = Counter()
        self._bytes = 0
        # A leaky bucket for each team, which holds a minute's runs: the time at which it will be empty.
        self._empty_at: dict[str, float] = {}

    def enter(self, team: str, request_bytes: int) -> None:
        limits = self._limits
        if self._running.total() >= limits.max_runs:
            raise Busy(f"the gateway is at its limit of {limits.max_runs} runs (PRPARTY_MAX_RUNS)", _RETRY_SECONDS)
        share = limits.max_team_runs or math.ceil(limits.max_runs / 2)
        if self._running[team] >= share:
            raise Busy(f"your team is at its limit of {share} runs at once (PRPARTY_MAX_TEAM_RUNS)", _RETRY_SECONDS)
        if self._bytes + request_bytes > limits.max_request_bytes * _LARGEST_REQUESTS_AT_ONCE:
            raise Busy("the gateway is busy with other large changes (PRPARTY_MAX_REQUEST_MB)", _RETRY_SECONDS)
        now = time.monotonic()
        backlog = max(0.0, self._empty_at.get(team, now) - now) + 60 / limits.runs_per_minute
        if backlog > 60:
            rate = limits.runs_per_minute
            raise Busy(f"your team is at its limit of {rate} runs a minute (PRPARTY_RUNS_PER_MINUTE)", backlog - 60)
        self._empty_at[team] = now + backlog
        self._running[team] += 1
        self._bytes += request_bytes

    def leave(self, team: str, request_bytes: int) -> None:
        self._bytes -= request_bytes
        self._running -= Counter([team])
