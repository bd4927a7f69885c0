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


def amount(number: float) -> str:
    """As money is written: with two decimals, or none from a thousand. Under 1 it is more likely a rate."""
    if not 1 <= abs(number) < 1e15:
        return figure(number)
    return f"{number:,.0f}" if abs(round(number, 2)) >= 1000 else f"{number:.2f}"
