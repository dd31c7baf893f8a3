"""An earlier migration that shows that the project avoids locks, for a change that adds an index or alters a table."""

from prparty.context.related.repository import Repository
from prparty.domain.patterns import regex
from prparty.v1.change_pb2 import ChangedFile, Relation

_FOLDERS = ("migrat", "alembic")
_MAY_LOCK = regex(r"(?i)index|alter|change_column")
_AVOIDS_LOCKS = ("CONCURRENTLY", "concurrently", "AddIndexConcurrently", "postgresql_concurrently", "lock_timeout")


class Precedents:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository

    def note(self, file: ChangedFile) -> None:
        """Nothing here needs a tree, and migrations in SQL don't come this way."""

    def start_searches(self) -> None:
        files = (file for path, file in self._repository.changed.items() if any(map(path.lower().count, _FOLDERS)))
        self._migrations = [file.path for file in files if _MAY_LOCK.search(file.after)]
        words = _AVOIDS_LOCKS if self._migrations else ()
        self._search = self._repository.head.start_search(words, [f":(icase)*{folder}*/*" for folder in _FOLDERS])

    def add(self) -> None:
        earlier = [path for path in self._search.paths() if path not in self._repository.changed]
        for path in self._migrations if earlier else ():
            self._repository.relate(earlier[-1], Relation.RELATION_PRECEDENT, path)
