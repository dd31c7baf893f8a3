"""The life of a serving process: start, wait for a signal, fail readiness, pause, drain."""

import asyncio
import logging
import signal
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from prparty.runtime.addresses import Addresses, is_loopback
from prparty.runtime.errors import BadInput
from prparty.runtime.interpreter import collect_promptly
from prparty.runtime.settings import load

log = logging.getLogger(__name__)

OnReady = Callable[[Addresses], object]

# Connections outlive the grace by this much, so that a run which it cuts short can still send its result.
LAST_WORD_SECONDS = 2


class Part(Protocol):
    """Something that runs for as long as the process serves."""

    async def start(self) -> None: ...

    async def fail_readiness(self) -> None: ...

    async def stop(self, grace: float) -> None:
        """Takes no new work, and gives what is under way `grace` seconds."""


@dataclass(frozen=True)
class LogSettings:
    log_level: str = "info"

    def __post_init__(self) -> None:
        if self.log_level.lower() not in ("debug", "info", "warning", "error"):
            raise BadInput("PRPARTY_LOG_LEVEL must be debug, info, warning or error")


@dataclass(frozen=True)
class DrainSettings:
    # Strings, so that setting them does not load pydantic into every inner service.
    drain_pause: str = ""
    drain_timeout: str = "60"

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value and not value.replace(".", "", 1).isdecimal():
                raise BadInput(f"PRPARTY_{name.upper()} must be a number of seconds")


async def serve_until_signalled(parts: Sequence[Part], bound: Addresses, on_ready: OnReady | None) -> None:
    settings = load(DrainSettings)
    signals: asyncio.Queue[int] = asyncio.Queue()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)

    for part in parts:
        await part.start()
    collect_promptly()
    log.info("listening", extra={"grpc": str(bound.grpc), "http": str(bound.http)})
    if on_ready:
        on_ready(bound)

    received = await signals.get()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)  # a second signal ends the process at once
    for part in parts:
        await part.fail_readiness()
    log.info("draining")
    # Load balancers and DNS need a moment to stop sending calls here. Loopback has neither.
    balanced = received == signal.SIGTERM and not is_loopback(bound.grpc.host)
    await asyncio.sleep(float(settings.drain_pause or (5 if balanced else 0)))
    await asyncio.gather(*(part.stop(float(settings.drain_timeout)) for part in parts))
    log.info("stopped")
