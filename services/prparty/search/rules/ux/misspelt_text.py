from collections.abc import Iterator

from prparty.search.analysis.text.catalogues import is_translation
from prparty.search.analysis.text.spelling import Misspelling, misspellings, new_words
from prparty.search.analysis.text.wording import identifiers_in
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange
from prparty.v1.finding_pb2 import Trait

_ENOUGH_FOR_A_NAME = 3  # uses in one document


def check(change: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    paths = {file.path for file in files}
    for typo in change.shared(misspellings):
        if typo.path in paths and typo.role not in ("comment", "name") and _is_new_english(typo, change):
            harm = f'Readers will see "{typo.word}", and a search for the right word will miss it.'
            yield Hit(
                typo.line,
                title=f'"{typo.word}" is misspelt',
                explanation="A key that the catalogue lacks is shown untranslated." if typo.role == "key" else harm,
                fix=typo.fix,
                edit=typo.edit,
                traits=(Trait.TRAIT_IN_DOCUMENTATION,) if typo.role == "document" else (),
                path=typo.path,
            )


def _is_new_english(typo: Misspelling, change: WholeChange) -> bool:
    if is_translation(typo.path) or change.files[typo.path].digest(_has_filler):
        return False
    text = change.files[typo.path].source.after
    is_always_capital = typo.word.istitle() and f" {typo.word.lower()}" not in text
    if typo.role == "document" and is_always_capital and text.count(typo.word) >= _ENOUGH_FOR_A_NAME:
        return False
    return typo.word not in change.shared(_removed_words)


def _removed_words(change: WholeChange) -> set[str]:
    return {word for file in change.files.values() for word in identifiers_in(file.removed_text)}


def _has_filler(file: FileChange) -> bool:
    return "orem ipsum" in file.added_text


RULE = Rule(
    id="misspelt-text",
    kind="ux/copy",
    severity="low",
    about="""A word in a page, a message or a document is a known misspelling.

    The list of misspellings is that of `typos`, so unknown words pass. The rule leaves alone names, code samples,
    logs, other languages, release notes copied from commits, words that the file already had, and a word that a
    document uses three times or more, always with a capital.""",
    check=AllFiles(check, digest=new_words, waits=True),
    fires=(
        Example("in.html", '<p>Your passwod</p>\n<i id="password">', '<p>Your password</p>\n<i id="password">'),
        Example("done.html", "{% blocktrans %}\nIt was <b>recieved</b>.\n{% endblocktrans %}"),
        Example("Done.jsx", "const Done = () => <Trans>It was recieved.</Trans>;"),
        Example("done.html", "<h1>Orderrrs</h1>", before="<h1>Orders</h1>"),
        Example("form.html.erb", '<%= t(".add_cart_iem") %>\n<%= item %>', '<%= t(".add_cart_item") %>\n<%= item %>'),
        Example("done.html", "<p>Your order was recieved.</p>"),
        Example("views.py", 'def done(request):\n    messages.success(request, _("Saved succesfully"))'),
        Example("locales/en.json", '{\n  "split": "Keep them seperate"\n}'),
        Example("README.md", "Set the enviroment first."),
        Example("README.md", "| `KEY` | Your passowrd | - | `secret` |"),
        Example("CHANGELOG.md", "- Fixed two erros in the export"),
        Example("Pay.vue", '<script>\nthrow new Error("An unknown error occured.");\n</script>'),
    ),
    near_misses=(
        Example("site/versioned_docs/version-2/setup.md", "Set the enviroment first."),
        Example("README.md", "We pay with Recieve.\n\nThe fee of Recieve is low, and Recieve is quick."),
        Example("CHANGELOG.md", "* fix two erros in the export (3bf82b5)"),
        Example("README.md", 'Click on the "Termine" button.'),
        Example(
            "plan.md",
            "# Noch offen\n\nWir sehen das Jahr oder die Woche, also nicht jeden Tag mit seiner Zeit und Dauer.",
        ),
        Example("mail.py", 'NOTE = "Si no has rebut el correu electrònic, ignora aquest"'),
        Example("views.py", 'title = pgettext("recieved list", "Inbox")'),
        Example("src/i18n/lv-LV.ts", 'export default { done: "It was recieved by the shop" };'),
        Example("terms.md", "Lorem ipsum dolor sit amet.\n\nThe terms are these: sed varius."),
        Example("pay.js", "console.debug('The card was recieved');"),
        Example("locales/fr.json", '{\n  "address": "Votre adresse"\n}'),
        Example("README.md", "Call `recieve` first."),
        Example("done.html", "<p>It was recieved today.</p>", before="<p>It was recieved.</p>"),
    ),
)
