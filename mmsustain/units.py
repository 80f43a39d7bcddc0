"""Joules and seconds inside; these convert at the edges."""

J_PER_WH = 3600.0
J_PER_KWH = 3.6e6


def format_kwh(kwh: float) -> str:
    """Four digits, and never an exponent for a large figure."""
    return f'{kwh:.0f}' if kwh >= 1000 else f'{kwh:.4g}'
