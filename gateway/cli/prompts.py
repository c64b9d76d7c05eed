"""A password is typed or piped. It is never a flag, which other users could see."""

import sys

import click

from center.errors import Invalid


def ask_password(label: str, *, twice: bool = False) -> str:
    if sys.stdin.isatty():
        return str(click.prompt(label, hide_input=True, confirmation_prompt=twice, err=True))
    try:
        password = sys.stdin.buffer.readline().decode("utf-8-sig").rstrip("\r\n")
    except UnicodeError:
        raise Invalid("Standard input is not UTF-8 text.") from None
    if not password:
        raise Invalid("Standard input has no line with the {label}.", label=label.lower())
    return password
