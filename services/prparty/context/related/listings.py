"""Documents and samples that list the settings to which a change adds one."""

from prparty.context.related.repository import Repository
from prparty.v1.change_pb2 import ChangedFile


class Listings:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository

    def note(self, file: ChangedFile) -> None: ...

    def start_searches(self) -> None: ...

    def add(self) -> None: ...
