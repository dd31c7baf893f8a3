import pytest

from prparty.llm.settings import main_model, voice_model
from prparty.runtime.errors import BadInput

MAIN = {"PRPARTY_MODEL": "big", "PRPARTY_MODEL_URL": "http://localhost:1/v1", "PRPARTY_MODEL_KEY": "main-key"}


@pytest.fixture
def given(monkeypatch):
    return lambda variables: [monkeypatch.setenv(name, value) for name, value in variables.items()]


def test_a_providers_own_key_switches_nothing_on(given):
    given({"OPENAI_API_KEY": "a", "ANTHROPIC_API_KEY": "b", "OPENAI_BASE_URL": "http://localhost:1"})
    assert main_model() is voice_model() is None


def test_a_key_follows_a_second_model_only_to_the_same_server(given):
    given(MAIN | {"PRPARTY_VOICE_MODEL": "small"})
    assert (voice_model().model, voice_model().model_key) == ("small", "main-key")
    assert "main-key" not in repr(voice_model())
    given({"PRPARTY_VOICE_MODEL_URL": "http://localhost:2/v1"})
    assert voice_model().model_key == ""


@pytest.mark.parametrize(
    ("suffix", "value"),
    [
        *[("", ""), ("_URL", ""), ("_URL", "localhost:11434"), ("_URL", "http://localhost:x"), ("_PROVIDER", "other")],
        *[("_WINDOW", "100"), ("_WINDOW", "8k"), ("_CONCURRENCY", "0"), ("_KEY", "two\nlines")],
    ],
)
def test_a_bad_setting_is_named(given, suffix, value):
    given(MAIN | {f"PRPARTY_MODEL{suffix}": value})
    with pytest.raises(BadInput, match=rf"^PRPARTY_MODEL{suffix}\b"):
        main_model()
