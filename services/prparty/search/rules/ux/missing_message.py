from collections.abc import Iterator

from prparty.domain.folders import stem_of
from prparty.domain.messages import Use, defined_keys, source_catalogues, used_keys
from prparty.domain.patterns import regex
from prparty.search.analysis.edits.upkeep import is_kept_tidy
from prparty.search.analysis.names.callees import text_at
from prparty.search.analysis.text.wording import listed, listed_names
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.syntax.languages import CODE
from prparty.v1.change_pb2 import Relation

_VARIANT = regex(r"[_.](?:zero|one|two|few|many|other|plural|ordinal_\w+)$")
_HAS_CONTEXT = regex(r"[^()]{0,200}\bcontext\b")  # i18next adds it to the key
_HAS_DEFAULT = regex(
    r"""\s*+,\s*+['"`]|\s*+\)\s*+(?:\|\||\?\?)|(?:[^()<>]|\([^()]{0,99}\)){0,300}?\b(?i:default|fallback)"""
)
_IS_ENGLISH = regex(r" |(?:^|:)[A-Z][a-z]*$")
_COMMENT = regex(r"\s*(?://|/?\*|#|<!--|\{/\*|<%#)")
_OWN_MESSAGES = regex(r"(?m)^<i18n[ >]|\bmessages: \{")
_FROM_RAILS = regex(r"(?:activerecord|activemodel|date|datetime|time|number|errors|helpers|support|devise)\.")
_DEEPEST = 8  # levels of a key that are compared
_FEWEST_FOUND = 3
_FOUND_FOR_EACH_LOST = 10  # among a file's older keys


class _Keys:
    """What the catalogues define. A caller may have set any namespace, so each ending of a key is known too."""

    def __init__(self, catalogues: dict[str, str]) -> None:
        self._endings: set[str] = set()
        self._with_context: set[str] = set()
        self._open: set[str] = set()
        for path, text in catalogues.items():
            for name, is_open in defined_keys(path, text):
                key = _VARIANT.sub("", f"{stem_of(path)}.{name}")
                if is_open and stem_of(path) != "index":  # which only gathers the catalogues beside it
                    self._open.update(_endings(key))
                self._endings.update(_endings(key), _endings(key.rpartition(".")[0]))
                self._with_context.update(_endings(key.rpartition("_")[0]) if "_" in key else ())

    def has(self, use: Use, text: str) -> bool:
        key = _VARIANT.sub("", use.key)
        forms = {_endings(form)[0] for form in (key.lstrip("."), key.rpartition(":")[2])}
        groups = {".".join(form.split(".")[:depth]) for form in forms for depth in range(_DEEPEST)}
        if not forms.isdisjoint(self._endings) or not groups.isdisjoint(self._open):
            return True
        return not forms.isdisjoint(self._with_context) and _HAS_CONTEXT.match(text, use.end) is not None


def _endings(key: str) -> list[str]:
    levels = key.split(".")[-_DEEPEST:]
    return [".".join(levels[start:]) for start in range(len(levels))]


def check(change: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    related = (file for file in change.related.values() if Relation.RELATION_CATALOGUE in file.relations)
    if not any(related) and not source_catalogues(change.files):
        return
    users = [file for file in files if any(used_keys(file.added_text)) and is_kept_tidy(file)]
    catalogues = {path: text_at(path, change) for path in source_catalogues(change.source.paths)} if users else {}
    is_partial = any(file.hunks_only and file.path in catalogues for file in change.source.files)
    if not catalogues or not all(catalogues.values()) or is_partial:
        return
    keys = _Keys(catalogues)
    older = {use.key for file in files for use in used_keys(file.source.before)}
    gaps = [(file.path, use) for file in users for use in _missing(file, keys, older)]
    if not gaps:
        return
    (path, first), names = gaps[0], listed_names(use.key for _, use in gaps)
    others = listed(f"{other}:{use.line}" for other, use in gaps[1:])
    catalogue = next(iter(catalogues)) if len(catalogues) == 1 else "the English catalogue"
    yield Hit(
        first.line,
        title=f"The catalogue has no message for {names}",
        explanation=f"This file takes its texts from {catalogue}, which lacks `{first.key}`, so users get the raw key "
        "or a stand-in." + (f" See also {others}." if others else ""),
        fix=f"Add {names} to {catalogue}, or use a key that it has.",
        path=path,
    )


def _missing(file: FileChange, keys: _Keys, older: set[str]) -> Iterator[Use]:
    text, added = file.source.after, dict(file.added)
    uses = list(used_keys(text))
    found = {use.key for use in uses if keys.has(use, text)}
    lost = {use.key for use in uses} - found
    # Otherwise these calls read some other catalogue, or the project doesn't keep this one up.
    is_its_source = len(found) >= max(_FEWEST_FOUND, len(lost), _FOUND_FOR_EACH_LOST * len(lost & older))
    is_keyed_by_text = 2 * len(list(filter(_IS_ENGLISH.search, found))) > len(found)
    if not is_its_source or is_keyed_by_text or _OWN_MESSAGES.search(text):
        return
    for use in uses:
        if use.key not in lost or use.key in older or use.line not in added or _COMMENT.match(added[use.line]):
            continue
        has_english = _IS_ENGLISH.search(use.key) or _HAS_DEFAULT.match(text, use.end)
        is_last_resort = text.endswith(("|| ", "?? "), 0, use.start)
        if not has_english and not is_last_resort and not (file.path.endswith("rb") and _FROM_RAILS.match(use.key)):
            yield use


_KNOWN = "t('cart.title'); t('cart.pay'); t('cart.items', { count }); t('cart.help');\n"
_JSON = '{"cart": {"title": "Cart", "pay": "Pay", "items_other": "Items", "help": "Help", "tax_short": "VAT"}}'
_WEB = {"locales/en.json": _JSON}
_RAILS = {"config/locales/en.yml": "en:\n  carts:\n    show:\n      title: Cart\n      pay: Pay\n      help: Help\n"}
_VIEW = "<%= t('.title') %> <%= t('.pay') %> <%= t('.help') %>\n"
_SPRING = {"resources/messages.properties": "cart.title=Cart\ncart.pay=Pay\ncart.help=Help\n"}
_PAGE = '<a th:title="#{cart.title}" th:text="#{cart.pay}" th:alt="#{cart.help}"></a>\n'


def _gains(path: str, line: str, before: str = _KNOWN, unchanged: dict[str, str] = _WEB) -> Example:
    return Example(path, f"{before}{line}\n", before, unchanged)


def _finds(key: str, suffix: str, more: str) -> Example:
    """A use of a key, where the catalogue's group has `more`."""
    start = "cart:\n  title: Cart\n  pay: Pay\n  items: Items\n  help: Help\n" if suffix == "yml" else _JSON[:-2] + ", "
    return _gains("cart.ts", f"t('{key}');", unchanged={f"locales/en.{suffix}": start + more})


RULE = Rule(
    id="missing-message",
    kind="ux/i18n",
    severity="low",
    about="""Code starts to use a message key that the English catalogue lacks.

    Users see the raw key. The rule speaks only where the file's other keys are in the catalogue. It leaves alone a call
    that holds its own English text, which a tool may collect later, and a key in a group that the catalogue imports or
    merges from elsewhere.""",
    check=AllFiles(check),
    languages=CODE | {"html", "component"},
    whole_files=True,
    fires=(
        _gains("cart.ts", "t('cart.empty');"),
        _gains("cart.jsx", '<Trans i18nKey="cart.tax" />;'),
        _gains("Cart.vue", "<p>{{ $t('cart.empty') }}</p>"),
        _gains("app/views/carts/show.html.erb", "<%= t('.empty') %>", _VIEW, _RAILS),
        _gains("templates/cart.html", '<p th:text="#{cart.empty}"></p>', _PAGE, _SPRING),
        _finds("cart.empty", "js", "steps: ['a'], mail, vat: { ...rates } }}"),
        _gains(
            "cart.ts", "t('cart.empty');", unchanged=_WEB | {"locales/en/index.js": "export default { cart, ...rest };"}
        ),
    ),
    near_misses=(
        _gains("cart.ts", "t('cart.tax', { context: 'short' }); t('cart.' + state); t('shop:cart.pay');"),
        _gains("cart.ts", "t('cart.empty', 'Nothing here'); t('Nothing here');"),
        _gains("cart.ts", "// t('cart.empty');"),
        _gains("cart.ts", "t('cart.empty');", f"{_KNOWN}t('mail.subject');\n"),
        _gains("cart.ts", "t('cart.empty');", unchanged=_WEB | {"cart/i18n.en.json": '{"cart.empty": "Empty"}'}),
        _finds("cart.steps.0", "json", '"steps": ["Pick"]}}'),
        _finds("cart.café", "json", r'"caf\u00e9": "Coffee"}}'),
        _finds("cart.mail.subject", "js", "mail }}"),
        _finds("cart.empty", "js", "...common }}"),
        _finds("cart.empty", "js", "}, ...common }"),
        _finds("cart.empty", "yml", "  empty:\n    A text so long that it has its own line\n"),
        _finds("cart.empty", "yml", "  <<: *common\n"),
        _finds("cart.steps.0", "yml", "  steps:\n    - Pick\n"),
        _finds("cart.vat.rate", "yml", "  vat: { rate: Rate }\n"),
        _gains("app/views/carts/show.html.erb", "<%= t('date.today') %>", _VIEW, _RAILS),
    ),
)
