"""A patch that came as a mail, such as `git format-patch` writes."""

import re

from prparty.context.text import decode
from prparty.v1.change_pb2 import ChangeDescription

_HEADER_BYTES = 65_536


def open_mail(text: str) -> tuple[ChangeDescription, str]:
    """What the first mail says of itself, and the text with any transfer encoding undone."""
    header = text[:_HEADER_BYTES].partition("\n\n")[0]
    if not re.match(r"From |[\w-]+: ", header) or not re.search(r"^Subject: ", header, re.MULTILINE):
        return ChangeDescription(title="Patch"), text

    from email import message_from_bytes

    mails = re.split(r"(?m)^(?=From \S+ +\w{3} \w{3} +\d)", text)
    bodies = []
    for mail in filter(None, mails):
        parts = (part.get_payload(decode=True) for part in message_from_bytes(mail.encode()).walk())
        bodies.append("\n".join(decode(part) for part in parts if isinstance(part, bytes)))
    title = re.sub(r"^\[[^\]]*\] *", "", _field(header, "Subject"))
    body = re.split(r"(?m)^(?:---|diff --git )", bodies[0], maxsplit=1)[0].strip()
    author = _field(header, "From").partition("<")[0].strip('" ')
    return ChangeDescription(title=title, message=f"{title}\n\n{body}".strip(), author=author), "\n".join(bodies)


def _field(header: str, name: str) -> str:
    from email.errors import MessageError
    from email.header import decode_header, make_header

    found = re.search(rf"^{name}: (.*(?:\n[ \t].*)*)", header, re.MULTILINE)
    value = " ".join(found[1].split()) if found else ""
    try:
        return str(make_header(decode_header(value))) if "=?" in value else value
    except (MessageError, LookupError, UnicodeError):
        return value
