import re
from collections.abc import Iterator

from prparty.domain.patterns import regex
from prparty.domain.secret_names import PASSWORDS, name_words, vocabulary
from prparty.search.analysis.edits.counterparts import replaced_text
from prparty.search.analysis.security.purpose import purposes
from prparty.search.engine.rule import EachSide, Example, Hit, Rule
from prparty.search.engine.subjects import Code
from prparty.syntax.languages import CODE
from prparty.syntax.nodes import first_line

_FAST_HASH = regex(r"\b(?:md5|sha-?1|sha-?256|sha-?512)(?:Hex)?\b", re.I)
_HASHING = ("md5", "sha1", "sha256", "sha512", "md5Hex", "sha1Hex", "sha256Hex", "hexdigest", "update", "getInstance")
_BROKEN_CIPHER = regex(
    r"""MODE_ECB|modes\.ECB|["'](?:aes-\d+-ecb|des(?:-\w+)?|rc4|(?:AES|DES\w*)/ECB[/\w]*)["']"""
    r"|^(?:des|rc4|DES|ARC4)\.(?:NewCipher|new)\(|^Cipher\.getInstance\(\"AES\"\)",
    re.I,
)
_CIPHERS = ("new", "Cipher", "NewCipher", "createCipheriv", "getInstance")
# What a protocol or a cipher asks to be made from a password, and nobody stores.
_DERIVED = vocabulary("key sign signature sig fingerprint etag checksum challenge response ha params headers payload")
# `user:password`, which HTTP Digest and its like prescribe.
_CREDENTIALS = regex(r"""(?i)%s:%s.{0,40}user|(?:user|email)\w*\W{1,5}:\W.{0,60}pass""")
_OTHER_USES = regex(r"(?i)pwned|breach|hibp|hmac|pbkdf|bcrypt|scrypt|argon|token|cache|legacy|usedforsecurity")


def check(code: Code) -> Iterator[Hit]:
    for call in code.calls_to(*_HASHING, "Sum", "Sum256"):
        text = call.node.text()[:400]
        if algorithm := _FAST_HASH.search(text.partition(".update")[0] if call.name == "update" else text):
            names = purposes(call.node, code)
            given = " ".join(argument.text()[:200] for argument in call.arguments)
            is_password = not PASSWORDS.isdisjoint(name_words(given))
            is_derived = not _DERIVED.isdisjoint(name_words(" ".join(names))) or _CREDENTIALS.search(given)
            was_worse = "md5" in replaced_text(code, first_line(call.node)).lower() and "md5" not in text.lower()
            if (
                is_password
                and not (is_derived or was_worse)
                and not _OTHER_USES.search(" ".join([text, code.path, *names]))
            ):
                yield Hit(
                    call.node,
                    title=f"A password is hashed with `{algorithm[0]}`",
                    explanation=f"`{algorithm[0]}` is so fast that stolen hashes can be tried against billions of "
                    "guesses a second.",
                    fix="Hash passwords with Argon2, scrypt or bcrypt.",
                    severity="high" if algorithm[0].lower().startswith("md5") else None,
                )
    for call in code.calls_to(*_CIPHERS):
        if cipher := _BROKEN_CIPHER.search(call.node.text()[:400]):
            yield Hit(
                call.node,
                title=f"`{cipher[0].strip('(')}` does not keep data secret",
                explanation="DES and RC4 are broken, and ECB mode shows which blocks of the data are equal.",
                fix="Encrypt with AES-GCM or ChaCha20-Poly1305, with a fresh nonce each time.",
            )


RULE = Rule(
    id="weak-cryptography",
    kind="security/crypto",
    severity="medium",
    about="""A password goes through a fast hash, or data through a broken cipher.

    MD5 and SHA used for checksums, keys, signatures, a protocol's `user:password` and breach
    look-ups are left alone.""",
    check=EachSide(check),
    languages=CODE,
    triggers=("md5", "MD5", "sha", "SHA", "ipher", "ECB", "DES", "ARC4"),
    references=("CWE-327", "CWE-916"),
    fires=(
        Example("users.js", "const stored = crypto.createHash('md5').update(password).digest('hex');"),
        Example("vault.py", "cipher = AES.new(key, AES.MODE_ECB)"),
    ),
    near_misses=(
        Example("sip.py", "first = hashlib.md5(f'{user}:{realm}:{password}'.encode())"),
        Example("Users.java", "var kept = Hash.sha256(password);", before="var kept = Hash.md5AsHex(password);"),
        Example("box.py", "key = hashlib.sha256(password).digest()"),
        Example("avatar.py", "digest = hashlib.md5(email.encode()).hexdigest()"),
    ),
)
