"""The catalogues that should hold the message keys which a change starts to use."""

from prparty.context.related.repository import Repository
from prparty.v1.change_pb2 import ChangedFile


class Catalogues:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository

    def note(self, file: ChangedFile) -> None: ...

    def start_searches(self) -> None: ...

    def add(self) -> None: ...
