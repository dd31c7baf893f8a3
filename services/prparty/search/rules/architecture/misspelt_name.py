from collections.abc import Iterator

from prparty.search.analysis.text.spelling import Misspelling, misspellings, new_words
from prparty.search.analysis.text.wording import listed_names
from prparty.search.engine.rule import AllFiles, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange, WholeChange


def check(change: WholeChange, files: list[FileChange]) -> Iterator[Hit]:
    paths = {file.path for file in files}
    named = (typo for typo in change.shared(misspellings) if typo.name and typo.path in paths)
    found = [typo for typo in named if not _is_coinage(typo) and typo.word not in change.shared(_older_text)]
    for typo in found[:1]:
        others = listed_names(each.name for each in found if each.name != typo.name)
        yield Hit(
            typo.line,
            title=f'`{typo.name}` has the misspelling "{typo.word}"',
            explanation="A search for the right word will miss it, and a name is harder to change once others use it."
            + (f" The same goes for {others}." if others else ""),
            fix=f"{typo.fix[:-1]}, here and wherever the name is used.",
            path=typo.path,
        )


def _is_coinage(typo: Misspelling) -> bool:
    """Programs are full of words like "encrypter", "browseable" and "equipments"."""
    return typo.word.endswith(("er", "ers", "able")) or typo.word[:-1] in typo.corrections


def _older_text(change: WholeChange) -> str:
    """What already spells a word so is what a new name must match."""
    texts = [file.before for file in change.source.files] + [file.text for file in change.source.related]
    new_paths = {path for path, file in change.files.items() if file.is_new}
    return "\n".join([*texts, *(change.paths - new_paths)]).lower()


RULE = Rule(
    id="misspelt-name",
    kind="architecture/other",
    severity="low",
    about="""A new function, type, field, constant, setting or message key has a known misspelling in its name.

    Every user has to repeat the slip, and it costs more to mend the longer it stays. The rule leaves alone local
    variables, overrides, short words, and a spelling that the code around it already has. It speaks once for a
    change.""",
    check=AllFiles(check, digest=new_words, waits=True),
    fires=(
        Example("cart.py", "def caculate_total(cart):\n    return 0"),
        Example("cart.ts", "export const getPreferedShop = () => null;"),
        Example("mail.js", "send(process.env.MAIL_RECIPENT);"),
        Example("mail.go", "package mail\n\ntype Queue struct {\n\tNotificaitons []string\n}"),
        Example("Cart.java", "class Cart {\n  private int minumumCount;\n}"),
        Example("cart.rb", "class CartCaculation\nend"),
        Example("locales/en.yml", "user_registred: Welcome"),
    ),
    near_misses=(
        Example("cart.py", "def total(cart):\n    caculated = 0\n    return caculated"),
        Example("cart.py", "from tax import rate\n\ndef caculate(): ...", None, {"tax.py": "rate = 1\ncaculate = 2"}),
        Example("Cart.java", "class Cart extends Sum {\n  @Override\n  int caculate() { return 0; }\n}"),
        Example("mail.go", 'package mail\n\ntype Reply struct {\n\tRecieved bool `json:"recieved"`\n}'),
        Example("gym.ts", "export class Encrypter {}\nexport const equipments = [];"),
    ),
)
