"""English plurals, which pages now leave to the translation catalogues."""


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
