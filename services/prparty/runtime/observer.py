"""Where the work reports what it does. Nothing listens by default, so a laptop run loads no telemetry."""

from contextlib import AbstractContextManager, nullcontext

from prparty.v1.event_pb2 import Event


class Observer:
    """Ignores everything. Telemetry installs a subclass that traces and counts."""

    def run(self, kind: str, run_id: str) -> AbstractContextManager[object]:
        """Surrounds one whole "review" or "evaluation"."""
        return nullcontext()

    def call(self, stage: str) -> AbstractContextManager[object]:
        """Surrounds one call that the gateway makes. A failure passes through as a PrPartyError."""
        return nullcontext()

    def event(self, event: Event) -> None:
        """Sees each event of the current run as it is sent."""

    def dropped(self, candidates: int) -> None:
        """Validation dropped some candidates."""

    def model_request(self, provider: str, model: str) -> AbstractContextManager[object]:
        """Surrounds one request to a model."""
        return nullcontext()

    def model_tokens(self, input_tokens: int, output_tokens: int, cached_tokens: int) -> None:
        """What the current model request used."""

    def remembered(self, stage: str, *, hit: bool) -> None:
        """The gateway looked for a remembered answer."""


_current = Observer()


def observer() -> Observer:
    return _current


def install(replacement: Observer) -> None:
    global _current
    _current = replacement
