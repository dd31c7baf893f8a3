"""The catalogues that should hold the message keys which a change starts to use."""

from prparty.context.related.repository import Repository
from prparty.domain.changes import added_text
from prparty.domain.messages import source_catalogues, used_keys
from prparty.syntax.languages import CODE, is_test_path, language_of
from prparty.v1.change_pb2 import ChangedFile, Relation

_MOST_CATALOGUES = 100
_MOST_USERS = 200


def add_catalogues(repository: Repository) -> None:
    users = [path for path, file in repository.changed.items() if _may_gain_a_key(file)]
    catalogues = source_catalogues(repository.head.paths) if users else []
    for catalogue in catalogues if len(catalogues) <= _MOST_CATALOGUES else ():
        for user in users[:_MOST_USERS]:
            repository.relate(catalogue, Relation.RELATION_CATALOGUE, user)


def _may_gain_a_key(file: ChangedFile) -> bool:
    is_shown = language_of(file.path, file.after) in (*CODE, "html", "component") and not is_test_path(file.path)
    return is_shown and any(used_keys(added_text(file)))
