import pytest

from prparty.v1.finding_pb2 import Category, Character, Finding
from prparty.v1.voice_pb2 import SpeakRequest
from prparty.voice.service import VoiceService
from prparty.voice.templates import template_line

FINDING = Finding(
    id="a",
    file="find.py",
    line_start=12,
    line_end=13,
    category=Category.CATEGORY_SECURITY,
    subcategory="injection",
    title="SQL is built from `name`",
    explanation="A quote in `name` rewrites the query.",
    suggested_fix="Pass `name` as a parameter.",
    references=["CWE-89"],
)
GOOD = "Halt! At line 12, `name` marches straight into the query (CWE-89). Pass it as a parameter."


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        (GOOD, True),
        (GOOD.replace("CWE-89", "CWE-8"), False),
        (GOOD.replace("CWE-89", "CVE-2021-44228"), False),
        (GOOD.replace("CWE-89", "https://example.com/fix"), False),
        (GOOD.replace("line 12", "line 99"), False),
        (GOOD.replace("`name`", "`password`"), False),
        (GOOD.replace("Pass it as a parameter", "All is well"), False),
        (GOOD + " Truly. Pass the parameter.", False),
    ],
)
async def test_a_line_that_strays_from_the_finding_gives_way_to_the_template(serve_model, text, kept):
    serve_model([{"lines": [{"id": "f1", "text": text}]}])
    request = SpeakRequest(character_id=Character.CHARACTER_AEGIS, findings=[FINDING], use_model=True)
    response = await VoiceService().speak(request)
    assert response.lines == {"a": text if kept else template_line(request.character_id, FINDING)}
