"""Rates as people read them. None gives no text, so that it can never pass for 0."""


def _scaled(value: float) -> tuple[str, str]:
    for prefix in ("", "k", "M", "G"):
        if value < 999.5:
            return f"{value:.3g}", prefix
        value /= 1000
    return f"{value:.3g}", "T"


def bit_rate(bytes_per_second: float | None) -> str:
    return "" if bytes_per_second is None else "{} {}b/s".format(*_scaled(bytes_per_second * 8))


def per_second(rate: float | None) -> str:
    return "" if rate is None else "{}{}/s".format(*_scaled(rate))


def percent(share: float | None) -> str:
    return "" if share is None else "<1%" if 0 < share < 0.01 else f"{share:.0%}"


def figure(name: str, value: float | None) -> str:
    """In the unit of the counter or figure of that name."""
    return percent(value) if name == "load" else bit_rate(value) if "bytes" in name else per_second(value)
