"""Numbers as people like to read them."""


def plain(number: float) -> int | float:
    """13 rather than 13.0."""
    if float(number).is_integer() and abs(number) < 1e15:
        return int(number)
    return float(number)


def figure(number: float, digits: int = 4) -> str:
    """A few significant digits, without an exponent for large numbers unless they are absurd."""
    if 10 ** (digits - 1) <= abs(number) < 1e15:
        return f"{number:,.0f}"
    return f"{number:.{digits}g}"
