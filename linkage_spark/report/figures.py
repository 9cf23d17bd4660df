"""How numbers are written."""

from math import floor, log10


def whole(value: float) -> str:
    return f"{value:,.0f}"


def percent(share: float) -> str:
    """Never rounded to none or all.

    >>> percent(0.1234), percent(0.99996), percent(0.00004), percent(1)
    ('12.3%', '>99.99%', '<0.01%', '100%')
    """
    if share in (0, 1):
        return f"{share:.0%}"
    if min(share, 1 - share) < 0.0001:
        return "<0.01%" if share < 0.5 else ">99.99%"
    return f"{share:.2%}" if min(share, 1 - share) < 0.01 else f"{share:.1%}"


def figure(value: float | None) -> str:
    """
    >>> figure(1234567.8), figure(12.345678), figure(0.00123456), figure(None)
    ('1,234,568', '12.35', '0.001235', '')
    """
    if value is None or value != value:
        return ""
    size = floor(log10(abs(value))) if 0 < abs(value) < float("inf") else 3
    return f"{value:,.{max(0, 3 - size)}f}" if size > -7 else f"{value:.3e}"


def change(difference: float, places: int = 0) -> str:
    """
    >>> change(1200), change(0.256, 2), change(0.001, 2)
    ('+1,200', '+0.26', '0')
    """
    return f"{difference:+,.{places}f}".replace("-", "−") if round(difference, places) else "0"


def counted(count: float, noun: str) -> str:
    """
    >>> counted(1.2, "link"), counted(1200, "link")
    ('1 link', '1,200 links')
    """
    return f"{whole(count)} {noun}{'' if round(count) == 1 else 's'}"
