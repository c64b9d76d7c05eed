"""What an e-mail address, a username and a password may be."""

import re

from center.errors import Invalid

_ATOM = r"[a-z0-9!#$%&'*+/=?^_`{|}~-]+"
_LABEL = r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?"
_EMAIL = re.compile(rf"(?=[^@]{{1,64}}@){_ATOM}(\.{_ATOM})*@{_LABEL}(\.{_LABEL})+")
_USERNAME = re.compile(r"[a-z0-9_-]{3,64}")


def normal(identity: str) -> str:
    """Return the identity in the spelling that is stored and compared.

    Only ASCII is lowercased: `str.lower` would turn the Kelvin sign into a k.
    """
    return identity.strip().encode().lower().decode()


def checked_email(text: str) -> str:
    email = normal(text)
    # In a mail header, =? starts an encoded word, which could spell another address.
    if len(email) > 254 or "=?" in email or not _EMAIL.fullmatch(email):
        raise Invalid("That is not an e-mail address in ASCII, such as name@example.com.")
    return email


def checked_username(text: str) -> str:
    if not _USERNAME.fullmatch(username := normal(text)):
        raise Invalid("A username is 3 to 64 ASCII letters, digits, - or _.")
    return username


def check_password(password: str) -> None:
    if not 12 <= len(password.encode()) <= 256:
        raise Invalid("A password is 12 to 256 bytes long. A plain letter or digit is one byte.")
