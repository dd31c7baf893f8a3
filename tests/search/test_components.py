import pytest
from hypothesis import given
from hypothesis import strategies as st

from prparty.syntax.components import scripts_only
from prparty.v1.change_pb2 import FileStatus
from tests.support.reviews import review_of

CODE = "async function save(api, note) {\n  await api.put(note);\n  close();\n}\n"
COMPONENTS = {
    "Note.vue": '<template>\n  <p>é</p>\n</template>\n<script setup lang="ts" generic="T extends A<B>">\n%s</script>\n',
    "Note.svelte": '<script src="a.js" />\n<p>é</p>\n\n<script>\n%s</script>\n',
    "Note.astro": "---\n\n\n\n%s---\n<p>é</p>\n",
}


@pytest.mark.parametrize("path", COMPONENTS)
def test_scripts_are_reviewed_at_their_true_lines(path):
    before = COMPONENTS[path] % CODE
    result = review_of({path: before}, {path: before.replace("await ", "")})
    assert [(finding.rule, finding.line_start) for finding in result.findings] == [("await-removed", 6)]
    assert result.complete
    assert [file.status for file in result.files] == [FileStatus.FILE_STATUS_REVIEWED]


def test_a_name_that_only_the_template_uses_is_not_unused():
    text = '<script setup>\nimport Card from "./Card.vue";\nfunction pick() {}\n</script>\n'
    text += '<template><Card @pick="pick" /></template>\n'
    assert list(review_of({"Card.vue": "<template><p /></template>\n"}, {"List.vue": text}).findings) == []


def test_data_and_markup_are_not_read_as_code():
    assert not scripts_only('<script type="application/ld+json">\n{}\n</script>\n<p>eval(a)</p>').strip()


def test_a_razor_page_still_needs_a_model():
    assert not review_of({"README.md": "Hi\n"}, {"Page.razor": "@code { int count; }\n"}).complete


@given(
    st.lists(st.sampled_from(["<script>", "<script", "</script>", "/>", '"', "---", "\n", "\r\n", "é"])).map("".join)
)
def test_blanking_moves_nothing(text):
    for old, new in zip(text, scripts_only(text), strict=True):
        assert new == old or (new == " " and old != "\n")
