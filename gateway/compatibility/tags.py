"""How the editor used to split tags: at ASCII commas only."""


def tags_in(text: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))
