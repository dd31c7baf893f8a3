"""What a searching model is asked."""

from prparty.domain.party import MEMBERS
from prparty.domain.taxonomy import SUBCATEGORIES
from prparty.domain.words import word, words_of
from prparty.llm.pack_text import pack_text
from prparty.llm.prompts import Prompt, render
from prparty.v1.finding_pb2 import Category, Trait
from prparty.v1.search_pb2 import SearchPackRequest

TRAITS = [name for number, name in words_of(Trait.DESCRIPTOR).items() if number]


def search_prompt(request: SearchPackRequest) -> Prompt:
    """The passes of a deep review differ only in their last lines."""
    owned = MEMBERS[request.focus].owns if request.focus in MEMBERS else ()
    return Prompt(
        system=render("search/system.md", kinds=SUBCATEGORIES, traits=TRAITS),
        user=render(
            "search/task.md", files=pack_text(request.pack), categories=[word(Category, category) for category in owned]
        ),
    )
