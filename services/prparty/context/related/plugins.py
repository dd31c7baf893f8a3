"""Finds whether a Python module's neighbours also use an object that nothing in them defines."""

from prparty.context.related.repository import Repository
from prparty.domain.changes import added_text
from prparty.domain.folders import folder_of
from prparty.domain.given_names import unbound_objects
from prparty.v1.change_pb2 import ChangedFile, Relation

_MOST_NEIGHBOURS = 40  # read for one file; a loader's objects are used by many of its plug-ins


def add_fellow_plugins(repository: Repository, file: ChangedFile) -> None:
    wanted = unbound_objects(file.after, added_text(file)) if file.path.endswith(".py") else set()
    folder = repository.by_folder.get(folder_of(file.path), []) if wanted else []
    for path in [path for path in folder if path.endswith(".py") and path not in repository.changed][:_MOST_NEIGHBOURS]:
        text = repository.text(path) or ""
        if any(name in text for name in wanted) and (shared := wanted & unbound_objects(text)):
            repository.relate(path, Relation.RELATION_IMPORT, file.path)
            if not (wanted := wanted - shared):
                return
