"""Reads request bodies. They arrive before a run can be admitted, so they have limits of their own."""

import asyncio

from starlette.requests import ClientDisconnect, Request

from prparty.runtime.errors import BadInput, Busy, PastLimit
from prparty.runtime.garbage import count_received
from prparty.runtime.rpc.options import UPLOAD_SECONDS

_LARGEST_AT_ONCE = 4
_SMALL_BYTES = 256 * 2**10  # a usual change, which never waits for large ones


class Uploads:
    def __init__(self, limit: int, setting: str = "") -> None:
        self._limit = limit
        self._too_large = f"the request is larger than the limit of {limit >> 20} MiB{setting and f' ({setting})'}"
        self._bytes = 0

    async def read(self, request: Request) -> bytes:
        if int(request.headers.get("content-length", 0)) > self._limit:
            raise PastLimit(self._too_large)
        body = bytearray()
        try:
            async with asyncio.timeout(UPLOAD_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    self._bytes += len(chunk)
                    if len(body) > self._limit:
                        raise PastLimit(self._too_large)
                    if len(body) > _SMALL_BYTES and self._bytes > _LARGEST_AT_ONCE * self._limit:
                        raise Busy("the gateway is busy receiving other large requests", 2)
            count_received(len(body))
            return bytes(body)
        except ClientDisconnect:
            raise BadInput("the connection closed before the request was whole") from None
        except TimeoutError:
            raise BadInput(f"the request did not arrive within {UPLOAD_SECONDS} s") from None
        finally:
            self._bytes -= len(body)
            body.clear()  # an error's traceback would keep it
