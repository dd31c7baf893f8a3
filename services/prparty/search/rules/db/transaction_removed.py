from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.search.analysis.edits.losses import Loss
from prparty.search.analysis.edits.removals import edit_at
from prparty.search.analysis.edits.safeguards import Safeguard, bare_losses, hit_for
from prparty.search.engine.rule import EachFile, Example, Hit, Rule
from prparty.search.engine.subjects import FileChange
from prparty.syntax.languages import CODE, JAVASCRIPT

_WRITES = regex(
    r"(?i)_?(?:bulk_?|get_or_)?(?:save|create|insert|update|upsert|delete|destroy|remove|add|set|persist|merge|exec|del$)"
)
_SAFEGUARDS = (
    Safeguard(
        CODE,
        ("transaction", "atomic", "begin", "withtx"),
        regex(
            r"\btransaction\.atomic\b|@atomic\b|@Transactional\b(?!\(readOnly)|\bsession\.begin(?:_nested)?\(\)"
            r"|\b(?:[\w:]+\.)?transaction(?= do\b| \{)"
            r"|\.\$?[Tt]ransaction(?:al)?(?=\()|\bWithTx\b|\.Begin(?:Tx)?(?=\()"
        ),
        title="The writes no longer share a transaction: {0} was removed",
        explanation="Each statement now commits by itself, "
        "so a failure part of the way through leaves the data half changed.",
        fix="Restore {0}, unless every caller opens a transaction.",
        substitute=regex(r"[\w.$@:]{0,40}(?:[Tt]ransaction|atomic|WithTx|\.[Bb]egin)\w*(?:\.atomic)?"),
    ),
    Safeguard(
        CODE,
        ("update", "lock"),
        regex(
            r"\.(?:select_for_update|with_for_update|forUpdate|with_lock|lock!)(?!\w)|\bFOR UPDATE\b|PESSIMISTIC_WRITE"
        ),
        title="The row is no longer locked: {0} was removed",
        explanation="Two requests can now read the same row and both write it, and one of the updates is lost.",
        fix="Restore {0}, or make the update a single conditional statement.",
    ),
    Safeguard(
        CODE,
        ("rollback",),
        regex(r"\b(?:[\w.]{1,40}\.)?(?P<stays>\w{1,40})\.[Rr]ollback\(\w*\)"),
        title="A failed transaction is no longer rolled back: {0} was removed",
        explanation="After an error the transaction stays open, holding its connection and its locks.",
        fix="Restore {0}.",
        severity="low",
        substitute=regex(r"(?i)[\w.]{0,40}(?:rollback(?:\(\w*\))?|transaction|atomic|WithTx)"),
    ),
    Safeguard(
        {"python", "ruby"},
        ("on_commit", "_commit"),
        regex(r"\btransaction\.on_commit\b|\bafter_(?:\w+_)?commit\b"),
        title="Work no longer waits for the commit: {0} was removed",
        explanation="It can now run before the rows are visible to other connections, "
        "or for rows that are rolled back.",
        fix="Restore {0}.",
        substitute=regex(r"(?:transaction\.)?\w{0,40}_commit\b"),
    ),
    Safeguard(
        JAVASCRIPT,
        ("transact",),
        regex(r"(?m)\.transacting\(\w+\)|^[ \t]*transaction(?:: [\w.]+)?,$|\{ transaction(?:: [\w.]+)? \}(?=,?\)|,$)"),
        title="A query has left its transaction: {0} was removed",
        explanation="It takes another connection, so it isn't rolled back with the rest and can wait on their locks.",
        fix="Pass the transaction to the query.",
        severity="low",
        substitute=regex(r"[\w.]{0,40}[Tt]ransact\w*"),
    ),
    Safeguard(
        {"python"},
        ("using",),
        regex(r"\.using\([\w.]*alias\)|\busing=[\w.]+(?:\(\w*\))?"),
        title="The query no longer names its database: {0} was removed",
        explanation="With more than one database it now runs on the default one, "
        "outside the transaction that was meant.",
        fix="Restore {0}.",
        severity="low",
    ),
)


def check(file: FileChange) -> Iterator[Hit]:
    for safeguard in _SAFEGUARDS:
        for loss in bare_losses(file, safeguard):
            if _is_still_needed(loss, safeguard, file):
                yield hit_for(file, loss.number, loss.what, safeguard)


def _is_still_needed(loss: Loss, safeguard: Safeguard, file: FileChange) -> bool:
    handle, _, action = loss.what.rpartition(".")
    if action == "Rollback()":  # a deferred `Close` or `Rollback` covers every path
        return f"defer {handle}." not in file.after.text
    edit = edit_at(file, loss.number)
    if safeguard is not _SAFEGUARDS[0] or edit is None or not edit.functions:
        return True
    calls = file.after.document.calls(within=edit.functions[1].body)
    return len(calls) > 1 and any(_WRITES.match(call.name) for call in calls)


RULE = Rule(
    id="transaction-removed",
    kind="db/transaction",
    severity="medium",
    about="""A transaction, a row lock or a rollback is taken away from code that stays.

    Nothing shows until two requests meet or one fails half way. It is left alone when the function writes nothing
    or changes in other ways, and when the change opens a transaction somewhere else.""",
    check=EachFile(check),
    languages=CODE,
    fires=(
        Example(
            "pay.js",
            "async function pay(a, b) {\n  await db.save(a);\n  await db.save(b);\n}",
            before="async function pay(a, b) {\n  const unit = await db.transaction();\n"
            "  await db.save(a, unit);\n  await db.save(b, unit);\n  await unit.commit();\n}",
        ),
        Example(
            "orders.py",
            before="def pay(order):\n    with transaction.atomic():\n        order.save()\n        order.bill.save()",
            after="def pay(order):\n    order.save()\n    order.bill.save()",
        ),
        Example(
            "Orders.java",
            before="class Orders {\n  @Transactional\n  void pay(Order o) {\n    save(o);\n    bill(o);\n  }\n}",
            after="class Orders {\n  void pay(Order o) {\n    save(o);\n    bill(o);\n  }\n}",
        ),
        Example(
            "stock.py",
            before="def take(pk):\n    item = Item.objects.select_for_update().get(pk=pk)\n    item.take()",
            after="def take(pk):\n    item = Item.objects.get(pk=pk)\n    item.take()",
        ),
    ),
    near_misses=(
        Example("a.py", "def go():\n    mail.delay_on_commit()", "def go():\n    transaction.on_commit(mail)"),
        Example(
            "orders.py",
            before="def pay(order):\n    with transaction.atomic():\n        order.save()\n        order.bill.save()",
            after="@transaction.atomic\ndef pay(order):\n    order.save()\n    order.bill.save()",
        ),
    ),
)
