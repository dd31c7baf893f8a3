"""The packages that a changed file stops importing, and that its manifest still lists."""

import re
from collections.abc import Iterator

from prparty.context.related.repository import Repository
from prparty.context.related.unnamed import Suspect
from prparty.domain.dependencies import declared, imported_in, lock_file_of, possible_packages
from prparty.domain.patterns import regex
from prparty.v1.change_pb2 import ChangedFile

_END_OF_ENTRY = regex(r"\n\n|\n    \}")
_HAS_COMMAND = regex(r'\bbin"?:|hasBin')
_MOST_ENTRIES = 20  # for one package


def dropped_dependencies(repository: Repository, file: ChangedFile, removed: str) -> Iterator[Suspect]:
    specifiers = set(imported_in(file.path, removed))
    specifiers -= set(imported_in(file.path, file.after) if specifiers else ())
    reached = {package for specifier in specifiers for package in possible_packages(specifier)}
    name = "go.mod" if file.path.endswith(".go") else "package.json"
    for manifest in repository.nearest(file.path, [name]) if specifiers else ():
        for package in declared(manifest, repository.text(manifest) or ""):
            if package in reached:
                yield Suspect(package, manifest, file.path)


def serves_unimported(repository: Repository, package: Suspect) -> bool:
    """Whether an npm package brings a command or is another's peer. Only some lock files can rule that out."""
    if package.home.endswith("go.mod"):
        return False
    lock, name = lock_file_of(package.home, repository.paths), re.escape(package.name)
    text = repository.lock_text(lock) if lock else ""
    peers = "".join(part.partition("ependencies")[0] for part in text.split("peerDependencies")[1:])
    heading = rf"""(?:\n  ['"/]?|"node_modules/|\n"|\["){name}(?:@|": \{{)"""
    entries = re.split(heading, text, maxsplit=_MOST_ENTRIES)[1:]
    has_command = any(_HAS_COMMAND.search(_END_OF_ENTRY.split(entry, 1)[0]) for entry in entries)
    return has_command or not peers or re.search(rf"""['" ]{name}['"]?:""", peers) is not None
