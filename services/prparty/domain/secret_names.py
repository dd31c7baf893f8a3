"""What an identifier's words say: above all, whether it names a secret."""

from functools import lru_cache

from prparty.domain.patterns import regex

_WORD = regex(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


def vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())


PASSWORDS = vocabulary("password passwd pwd pass passphrase passcode pgpassword")
_SECRETS = PASSWORDS | vocabulary("secret token credential credentials apikey secretkey authtoken accesstoken pepper")
_SECRET_KEYS = vocabulary(
    "api secret private access signing encryption master license auth app client hmac jwt account admin aes crypto"
)
# `secret_key_base` and `token_prod` hold a secret; `token_url` and `password_label` only speak of one.
_QUALIFIERS = vocabulary("key base value string str hex b raw plain text prod production live dev staging v old new")


@lru_cache(maxsize=4096)
def name_words(name: str) -> tuple[str, ...]:
    """`parseHTTPHeader` and `parse_http_header` both give ("parse", "http", "header")."""
    return tuple(word.lower() for word in _WORD.findall(name))


def names_secret(name: str) -> bool:
    words = name_words(name)
    for index in reversed(range(len(words))):
        if words[index] in _SECRETS or (words[index] == "key" and index and words[index - 1] in _SECRET_KEYS):
            return True
        if words[index] not in _QUALIFIERS:
            break
    return False
