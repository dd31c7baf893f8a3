import pytest

from prparty.domain.messages import Key, defined_keys, used_keys


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("en.json", '{"cart": {\n"sizes": [{"a": "b"}],\n"empty": "No {items}: add some"}}'),
        ("en.ts", "export default { // it's: {\ncart: {\nempty: 'No {items}: add some' } };"),
        ("en.yml", 'cart:\n  # note: none\n  empty: "No {items}: add some"\n  help: |\n    a: b'),
        ("messages.properties", "cart.help=one \\\n  a=b\ncart.empty = No {items}: add some"),
        ("en.toml", '[cart]\n\nempty = "No {items}: add some"'),
    ],
)
def test_a_catalogue_gives_full_keys(path: str, text: str) -> None:
    keys = list(defined_keys(path, text))
    assert Key("cart.empty") in keys
    assert not any(key.name.endswith("a") for key in keys)


def test_keys_do_not_grow_with_groups_that_are_never_closed() -> None:
    assert max(len(key.name) for key in defined_keys("en.json", '"a": {' * 5_000)) < 200


def test_only_whole_keys_are_uses() -> None:
    text = """t('a.b'); split('x'); t('a.' + c); t(`a.${c}`)\n<b th:text="#{d.e}">{{ $t(\n"it's") }}"""
    assert [(use.key, use.line) for use in used_keys(text)] == [("a.b", 1), ("d.e", 2), ("it's", 3)]
