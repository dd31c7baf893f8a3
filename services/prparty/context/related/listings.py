"""Documents and samples that list the settings to which a change adds one."""

from prparty.context.related.repository import Repository, closest_first
from prparty.domain.documents import DOCUMENT_SUFFIXES, is_guide, is_history
from prparty.domain.patterns import regex
from prparty.runtime.deadlines import checkpoint
from prparty.syntax.languages import CODE, is_test_path, language_of
from prparty.syntax.settings import FEWEST_SIBLINGS, NewSetting, has_several_words, new_settings
from prparty.v1.change_pb2 import ChangedFile, Relation

_MOST_SETTINGS = 40
_MOST_READS = 100
_PROBES_EACH = 8  # a listing has nearly all the siblings, so a search for a few of them finds it
_NEARLY_ALL = 0.85
_GUIDES = [f":(icase)*{end}" for end in (*DOCUMENT_SUFFIXES, "example*", "sample*", "template", "dist")]
_SEPARATOR = regex(r"[-_.]")


class Listings:
    """Relates a listing only with proof that the new name stands nowhere else. Its `symbols` are the names it lacks."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._new: list[tuple[str, NewSetting]] = []

    def note(self, file: ChangedFile) -> None:
        if len(self._new) < _MOST_SETTINGS:
            self._new += [(file.path, setting) for setting in new_settings(file)]

    def start_searches(self) -> None:
        repository = self._repository
        # A name that another changed file had has only moved.
        self._new = [
            (path, setting)
            for path, setting in self._new[:_MOST_SETTINGS]
            if not any(setting.name in file.before for file in repository.changed.values())
        ]
        words = {word for _, new in self._new for word in (new.name, *sorted(new.siblings, key=len)[-_PROBES_EACH:])}
        self._search = repository.head.start_search(sorted(words), _GUIDES)

    def add(self) -> None:
        repository = self._repository
        found = [path for path in self._search.paths() if is_guide(path)]
        if not found or len(found) > _MOST_READS:
            return
        guides = {path: repository.text(path) or "" for path in found}
        skipped = [repository.head.text(path) for path in found if not guides[path]]
        if None in skipped:
            return
        written = [file.after for path, file in repository.changed.items() if _may_tell(path)]
        # A setting is often spelt another way there: `smtp.useTls` as `APP_SMTP_USE_TLS`.
        told = _folded("\n".join([*guides.values(), *filter(None, skipped), *written]))
        unlisted = [
            (path, setting.name, listing)
            for path, setting in self._new
            if _folded(setting.name) not in told and (listing := _listing(setting, guides, path))
        ]
        for path, name, listing in self._unknown_elsewhere(unlisted):
            if related := repository.relate(listing, Relation.RELATION_LISTING, path, guides[listing]):
                related.symbols.append(name)

    def _unknown_elsewhere(self, unlisted: list[tuple[str, str, str]]) -> list[tuple[str, str, str]]:
        """A name that an unchanged file has is older than the change, or is told of there."""
        repository = self._repository
        search = repository.head.start_search([name for _, name, _ in unlisted], [])
        paths = (path for path in (*search.paths(), *repository.left_out) if unlisted and not is_history(path))
        for _, text in repository.unseen_texts(paths):
            unlisted = [each for each in unlisted if text is not None and each[1] not in text]
        return unlisted


def _may_tell(path: str) -> bool:
    """Besides guides, a schema or a deployment file may be where the project describes a setting."""
    return language_of(path) not in CODE | {"workflow"} and not is_history(path) and not is_test_path(path)


def _listing(setting: NewSetting, guides: dict[str, str], origin: str) -> str | None:
    """The guide that names the most of them, if that is nearly all."""
    checkpoint()
    siblings = setting.siblings
    # Where its neighbour is missing too, it joins a group that the guide leaves out.
    paths = [path for path in closest_first(guides, origin) if setting.neighbour in guides[path]]
    if not paths:
        return None
    named = {path: [name for name in siblings if name in guides[path]] for path in paths}
    best = max(named, key=lambda path: len(named[path]))
    telling = sum(has_several_words(name) or f"--{name}" in guides[best] for name in named[best])
    return best if telling >= FEWEST_SIBLINGS and len(named[best]) >= _NEARLY_ALL * len(siblings) else None


def _folded(text: str) -> str:
    return _SEPARATOR.sub("", text).lower()
