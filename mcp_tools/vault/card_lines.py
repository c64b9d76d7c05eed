"""An assistant reads a typed card as `name: value` lines, and corrects a field in its line."""

from center.vault.content import Content
from center.vault.generated_text import TYPED, generated_text, structure_of


def edited_lines(card: Content, text: str) -> tuple[dict[str, str], str]:
    """Split a card's new text into the values that it changes, and the text besides its fields.

    No value changes unless exactly one line begins with its field's name.
    """
    values = structure_of(card).values if card.form == TYPED else {}
    if not values or f"\n{generated_text(card)}\n" in f"\n{text}\n":
        return {}, text
    rest, edited = f"\n{text}\n", {}
    for name, value in values.items():
        rest = rest.replace(f"\n{name}: {value}\n", "\n", 1)
    for name, value in values.items():
        lines = [line for line in rest.split("\n") if line.startswith(f"{name}: ")]
        is_unchanged = f"\n{name}: {value}\n" in f"\n{text}\n"
        if len(lines) == 1 and not is_unchanged and "\n" not in str(value):
            edited[name] = lines[0].removeprefix(f"{name}: ")
            rest = rest.replace(f"\n{lines[0]}\n", "\n", 1)
    return edited, rest.strip("\n")
