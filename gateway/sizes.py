def in_binary_units(length: int) -> str:
    """Write a number of bytes in the largest unit that it fills, such as `1.5 GiB`."""
    for power, name in ((4, "TiB"), (3, "GiB"), (2, "MiB"), (1, "KiB")):
        if length >= 1024**power:
            return f"{length / 1024**power:.1f}".removesuffix(".0") + f" {name}"
    return f"{length} B"
