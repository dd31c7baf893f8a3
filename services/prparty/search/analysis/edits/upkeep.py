"""Code that nobody keeps tidy, where a remark on dead code or a stale comment is wasted."""

from prparty.domain.patterns import regex
from prparty.search.engine.subjects import FileChange

_ASIDE = regex(r"(?i)(?:^|/)(?:[\w-]{0,60}[-_])?(?:examples?|samples|demos?|cache/deps)/|(?:^|[/.])bundle\.js$")
_LONGEST_WRITTEN = 3_000  # lines; a new file or a static asset with more was brought in or built


def is_kept_tidy(file: FileChange) -> bool:
    is_brought_in = (file.is_new or "/static/" in file.path) and file.source.after.count("\n") > _LONGEST_WRITTEN
    is_brought_in |= file.source.after.startswith("/*!")  # a library's licence banner
    module, java, _ = file.path.partition("/java/")  # Java's packages are often called `com.example`
    return not is_brought_in and not _ASIDE.search(module + java)
