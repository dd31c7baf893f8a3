"""The collector counts objects and not bytes, so it would leave large requests lying in the cycles that errors make."""

import gc

_BYTES_PER_COLLECTION = 32 * 2**20
_received = 0


def count_received(size: int) -> None:
    global _received
    _received += size
    if _received > _BYTES_PER_COLLECTION:
        _received = 0
        gc.collect()
