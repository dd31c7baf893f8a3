"""Which models the operator has chosen, and their limits."""

from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from prparty.runtime.errors import BadInput
from prparty.runtime.settings import load

PROVIDERS = ("openai", "azure", "anthropic", "watsonx")
SMALLEST_WINDOW = 4096  # the instructions, some code and a reply must fit
_PROMPT_CEILING = 50_000
_INSTRUCTION_TOKENS = 2000  # kept free for what surrounds a pack


@dataclass(frozen=True)
class ModelSettings:
    """One model. Each field is a variable, as in PRPARTY_MODEL_URL or PRPARTY_VOICE_MODEL_URL."""

    model: str = ""
    model_url: str = ""
    model_key: str = ""
    model_provider: str = "openai"
    model_window: int = 128_000  # tokens, prompt and reply together
    model_output: int = 4096  # tokens; about what a hosted model writes in 30 s
    model_effort: str = ""  # reasoning effort, in the provider's own words
    model_concurrency: int = 16
    model_input_price: float | None = None  # for a million tokens
    model_cached_price: float | None = None
    model_output_price: float | None = None
    model_project: str = ""  # watsonx needs a project or a space
    model_space: str = ""
    model_token_url: str = "https://iam.cloud.ibm.com/identity/token"
    prefix: str = "PRPARTY_"  # of these variables, so that a message can name the right one

    def __repr__(self) -> str:
        return f"ModelSettings({self.model!r} at {self.address})"  # never the key

    def variable(self, suffix: str = "") -> str:
        return f"{self.prefix}MODEL_{suffix}".removesuffix("_")

    @property
    def host(self) -> str:
        return urlsplit(self.model_url).hostname or ""

    @property
    def address(self) -> str:
        """Host and port, without any password that the URL holds."""
        return urlsplit(self.model_url).netloc.rpartition("@")[2]

    @property
    def output_tokens(self) -> int:
        return min(self.model_output, self.model_window // 4)

    @property
    def pack_tokens(self) -> int:
        """The most that a pack may hold, beside the instructions and the reply."""
        return min(_PROMPT_CEILING, self.model_window - self.output_tokens) - _INSTRUCTION_TOKENS


@dataclass(frozen=True)
class Budget:
    token_budget: int = 2_000_000  # input and output, for one review or evaluation

    def __post_init__(self) -> None:
        if self.token_budget < 1:
            raise BadInput("PRPARTY_TOKEN_BUDGET must be a number of tokens above 0")


def main_model() -> ModelSettings | None:
    """The model that searches, validates and sits on the council. None when the rules work alone."""
    return _configured("PRPARTY_")


def voice_model() -> ModelSettings | None:
    return _configured("PRPARTY_VOICE_") or main_model()


def fallback_model() -> ModelSettings | None:
    return _configured("PRPARTY_FALLBACK_")


def _configured(prefix: str) -> ModelSettings | None:
    given = replace(load(ModelSettings, prefix), prefix=prefix)
    if not given.model and not given.model_url:
        return None
    provider = given.model_provider.strip().lower()
    url = given.model_url.strip() or ("https://api.anthropic.com" if provider == "anthropic" else "")
    given = replace(given, model_provider=provider, model_url=url, model_key=given.model_key.strip())
    if not url and prefix != "PRPARTY_" and (main := main_model()):
        given = _on_the_server_of(main, given)
    _check(given)
    return given


def _on_the_server_of(main: ModelSettings, other: ModelSettings) -> ModelSettings:
    """A second model that has only a name lives beside the first. A key never follows to another URL."""
    shared = ("url", "provider", "concurrency", "project", "space", "token_url")
    inherited = {f"model_{name}": getattr(main, f"model_{name}") for name in shared}
    return replace(other, model_key=other.model_key or main.model_key, **inherited)


def _check(given: ModelSettings) -> None:
    prices = (given.model_input_price, given.model_cached_price, given.model_output_price)
    placed = given.model_provider != "watsonx" or given.model_project or given.model_space
    demands = (
        ("", given.model, f"must name the model that {given.variable('URL')} serves"),
        ("PROVIDER", given.model_provider in PROVIDERS, f"must be one of {', '.join(PROVIDERS)}"),
        ("URL", _is_web_address(given.model_url), "must be the server's address, such as http://localhost:11434/v1"),
        ("KEY", given.model_key.isascii() and given.model_key.isprintable(), "must be one line of ASCII text"),
        ("WINDOW", given.model_window >= SMALLEST_WINDOW, f"must be at least {SMALLEST_WINDOW} tokens"),
        ("OUTPUT", given.model_output > 0, "must be a number of tokens above 0"),
        ("CONCURRENCY", given.model_concurrency > 0, "must be at least 1"),
        ("*_PRICE", all(0 <= (price or 0) < float("inf") for price in prices), "must be a number, 0 or more"),
        ("PROJECT", placed, f"or {given.variable('SPACE')} must be set for watsonx"),
    )
    for suffix, met, demand in demands:
        if not met:
            raise BadInput(f"{given.variable(suffix)} {demand}")


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
