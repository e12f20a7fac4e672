"""Formatting of lists, counts and quantities for messages and reports."""

from collections.abc import Iterable

_PPB_SYMBOLS = ("Au", "Pt", "Pd")


def format_list(items: Iterable[object], max_count: int = 8) -> str:
    """Return `items` separated by commas, truncated after `max_count` items.

    >>> format_list("abcd", max_count=2)
    'a, b and 2 more'
    """
    names = [str(item) for item in items]
    suffix = f" and {len(names) - max_count:,} more" if len(names) > max_count else ""
    return ", ".join(names[:max_count]) + suffix


def format_count(count: int, noun: str) -> str:
    """Return `count` followed by `noun`, pluralised unless `count` is 1."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_number(value: float, figures: int = 3) -> str:
    """Return `value` rounded to `figures` significant figures, with thousands separators.

    >>> format_number(12345.6), format_number(0.012345), format_number(2.5e6)
    ('12,300', '0.0123', '2,500,000')
    """
    rounded = float(f"{value:.{figures}g}")
    return f"{rounded:,.0f}" if abs(rounded) >= 10**figures else f"{rounded:,g}"


def append_unit(amount: str, unit: str) -> str:
    """Return `amount` followed by `unit`, separated by a space unless `unit` is "%" or empty."""
    return amount + unit if unit in ("%", "") else f"{amount} {unit}"


def format_length(metres: float) -> str:
    """Return a length in m or km, depending on its magnitude.

    >>> format_length(420), format_length(2150)
    ('420 m', '2.15 km')
    """
    return f"{format_number(metres)} m" if metres < 999.5 else f"{format_number(metres / 1000)} km"


def format_area(square_metres: float) -> str:
    """Return an area in m², ha or km², depending on its magnitude.

    >>> format_area(640), format_area(31_000), format_area(4.2e6)
    ('640 m²', '3.1 ha', '4.2 km²')
    """
    if square_metres < 1e3:
        return f"{format_number(square_metres, 2)} m²"
    return (
        f"{format_number(square_metres / 1e4, 2)} ha"
        if square_metres < 995e3
        else f"{format_number(square_metres / 1e6)} km²"
    )


def format_grade(symbol: str, ppm: float) -> str:
    """Return a concentration in ppb, ppm or %, depending on its magnitude and on the element `symbol`.

    >>> format_grade("Au", 0.003), format_grade("Cu", 250), format_grade("Cu", 12_000)
    ('3 ppb', '250 ppm', '1.2%')
    """
    if ppm >= 1e4:
        return f"{format_number(ppm / 1e4)}%"
    return (
        f"{format_number(ppm * 1e3)} ppb"
        if ppm < (1 if symbol in _PPB_SYMBOLS else 0.1)
        else f"{format_number(ppm)} ppm"
    )
