"""What a pack shows of other files: manifests, definitions, callers, tests and guidelines."""

import re
from collections import defaultdict
from itertools import chain, zip_longest

from prparty.context.packs.guidelines import rule_spans
from prparty.context.packs.pieces import Piece, touched_functions
from prparty.context.packs.spans import definition_spans, names_in, spans_within, use_spans
from prparty.domain.changes import Span, merge_spans, readable_files
from prparty.domain.globs import matcher
from prparty.domain.secrets import MaskedLines, mask
from prparty.llm.pack_parts import within
from prparty.syntax.document import Document, parse
from prparty.syntax.languages import is_test_path
from prparty.v1.change_pb2 import Change, RelatedFile, Relation
from prparty.v1.pack_pb2 import Excerpt, ExcerptRole, Passage, PassageKind

# Tokens for each kind in one pack, so that no kind crowds out the next.
_MANIFEST_TOKENS = 500
_DEFINITION_TOKENS = 2500
_MENTION_TOKENS = 1800
_GUIDELINE_TOKENS = 1200
# Characters from one file.
_MANIFEST_SHARE = 900
_DEFINITION_SHARE = 3000
_MENTION_SHARE = 1400
_GUIDELINE_SHARE = 3500

_FILES_PER_PIECE = 5
_FILES_TRIED = 20
_PLATFORM = r"""\W*(requires-python|python|node|ruby|go|java\.version)\b"""


class Background:
    def __init__(self, change: Change) -> None:
        self._guidance = change.config.guidance
        self._related: defaultdict[tuple[str, int], list[RelatedFile]] = defaultdict(list)
        for related in change.related:
            for path in related.for_paths:
                for relation in related.relations:
                    self._related[path, relation].append(related)
        self._changed = {file.path: file for file in readable_files(change) if not file.hunks_only}
        self._importers: defaultdict[str, list[str]] = defaultdict(list)
        for file in self._changed.values():
            for path in {link.path for link in file.imports}:
                self._importers[path].append(file.path)

    def of(self, group: list[Piece]) -> list[Excerpt]:
        """By falling priority."""
        own = {piece.file.path for piece in group}
        # Tests take their turn last: what the program uses matters more.
        group = sorted(group, key=lambda piece: is_test_path(piece.file.path))
        definitions = [self._definitions(piece, own) for piece in group]
        mentions = [self._mentions(piece, own) for piece in group]
        return [
            *self._configured_guidance(own),
            *within(self._manifests(group), _MANIFEST_TOKENS),
            *within(
                self._in_turn(definitions, ExcerptRole.EXCERPT_ROLE_DEFINITION, _DEFINITION_SHARE), _DEFINITION_TOKENS
            ),
            *within(self._in_turn(mentions, ExcerptRole.EXCERPT_ROLE_MENTION, _MENTION_SHARE), _MENTION_TOKENS),
            *within(self._guidelines(group), _GUIDELINE_TOKENS),
        ]

    def _definitions(self, piece: Piece, own: set[str]) -> list[tuple[Document, list[Span]]]:
        """Imported files whose names the changed lines use come first, then those used around them."""
        file = piece.file
        sources = {each.path: each.text for each in self._related[file.path, Relation.RELATION_IMPORT]}
        sources |= {link.path: self._changed[link.path].after for link in file.imports if link.path in self._changed}
        if not sources.keys() - own:
            return []
        importer = parse(file.path, file.after)
        originals = {alias: name for statement in importer.imports for alias, name in statement.names.items()}
        its_own = {function.name for function in importer.functions} - originals.keys()
        changed, nearby = (
            [name for name in piece.names(changed=side) if name not in its_own] for side in (True, False)
        )
        used = set(changed)
        named = {link.path for link in file.imports if not used.isdisjoint(link.names)}
        ranked = []
        for path in sorted(sources.keys() - own, key=lambda path: (path not in named, path))[:_FILES_TRIED]:
            document = parse(path, sources[path])
            direct, indirect = (
                definition_spans(document, [each for name in names for each in (name, originals.get(name, ""))])
                for names in (changed, nearby)
            )
            if direct or (indirect and not is_test_path(file.path)):
                ranked.append((not direct, document, direct or indirect))
        return [found[1:] for found in sorted(ranked, key=lambda found: found[0])[:_FILES_PER_PIECE]]

    def _mentions(self, piece: Piece, own: set[str]) -> list[tuple[Document, list[Span]]]:
        path = piece.file.path
        related = self._related[path, Relation.RELATION_MENTION] + self._related[path, Relation.RELATION_TEST]
        users = {each.path: (each.text, list(each.symbols)) for each in related}
        users |= {user: (self._changed[user].after, []) for user in self._importers[path] if user not in own}
        altered = touched_functions(piece.file) if users else []
        found = []
        for user, (text, symbols) in users.items():
            document = parse(user, text)
            if spans := use_spans(document, symbols or altered):
                found.append((document, spans))
            if len(found) == _FILES_PER_PIECE:
                break
        return found

    def _in_turn(
        self, wanted: list[list[tuple[Document, list[Span]]]], role: ExcerptRole.ValueType, share: int
    ) -> list[Excerpt]:
        """One excerpt for each file. Every piece gets its first choice before any gets its second."""
        spans: dict[str, tuple[Document, list[Span]]] = {}
        for document, found in filter(None, chain.from_iterable(zip_longest(*wanted))):
            spans.setdefault(document.path, (document, []))[1].extend(found)
        chosen = [(document, spans_within(document, dict.fromkeys(found), share)) for document, found in spans.values()]
        return [self._excerpt(document, role, found) for document, found in chosen if found]

    def _manifests(self, group: list[Piece]) -> list[Excerpt]:
        """Of a long manifest, the lines on the platform and on the packages that the pack's files import."""
        excerpts = []
        for document in self._documents(group, Relation.RELATION_MANIFEST):
            spans = [(1, len(document.lines))]
            if len(document.text) > _MANIFEST_SHARE:
                imports = (each for piece in group for each in parse(piece.file.path, piece.file.after).imports)
                packages = {name.lower() for each in imports for name in _package_names(each.specifier)}
                spans = [
                    (number, number)
                    for number, line in enumerate(document.lines, 1)
                    if re.match(_PLATFORM, line) or not packages.isdisjoint(names_in([line.lower()])[:3])
                    if re.search(r"\d", line)
                ]
            if spans := spans_within(document, spans, 2 * _MANIFEST_SHARE):
                excerpts.append(self._excerpt(document, ExcerptRole.EXCERPT_ROLE_MANIFEST, spans))
        return excerpts

    def _guidelines(self, group: list[Piece]) -> list[Excerpt]:
        """The nearest first."""
        documents = sorted(self._documents(group, Relation.RELATION_GUIDELINE), key=lambda each: -each.path.count("/"))
        chosen = [(document, spans_within(document, rule_spans(document), _GUIDELINE_SHARE)) for document in documents]
        return [self._excerpt(each, ExcerptRole.EXCERPT_ROLE_GUIDELINE, spans) for each, spans in chosen if spans]

    def _configured_guidance(self, paths: set[str]) -> list[Excerpt]:
        return [
            Excerpt(
                path=".prparty.toml",
                role=ExcerptRole.EXCERPT_ROLE_GUIDELINE,
                note=" ".join(f"for {', '.join(each.paths) or 'every file'}".split()),
                passages=[Passage(kind=PassageKind.PASSAGE_KIND_KEPT, first_line=1, text=mask(each.text.strip()))],
            )
            for each in self._guidance
            if not each.paths or any(map(matcher(each.paths), paths))
        ]

    def _documents(self, group: list[Piece], relation: Relation.ValueType) -> list[Document]:
        texts = {each.path: each.text for piece in group for each in self._related[piece.file.path, relation]}
        return [parse(path, text) for path, text in texts.items() if text.strip()]

    def _excerpt(self, document: Document, role: ExcerptRole.ValueType, spans: list[Span]) -> Excerpt:
        lines = MaskedLines(document.text)
        passages = [
            Passage(kind=PassageKind.PASSAGE_KIND_KEPT, first_line=first, text=lines.passage(first, last) or "")
            for first, last in merge_spans(spans)
        ]
        return Excerpt(path=document.path, role=role, passages=passages)


def _package_names(specifier: str) -> list[str]:
    """The words of an import that a manifest may use for its package."""
    return [] if specifier.startswith(".") else [name for name in names_in([specifier])[:3] if len(name) > 3]
