"""What the text of a cell means, in the spellings that people and other programs use."""

import re
from decimal import Decimal
from functools import lru_cache

from django.core.exceptions import ValidationError

from drivers.registry import DRIVERS
from inventory.models import Endpoint
from inventory.ports import KINDS
from inventory.sheets.columns import squashed
from inventory.sheets.reading import BECAME_A_DATE

# An empty cell leaves a value as it is, so clearing one takes a word.
CLEAR = "(none)"
PLACEHOLDERS = frozenset({"-", "--", "\u2013", "\u2014", "n/a", "null", "none"})

_SPREADSHEET_ERRORS = frozenset({"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"})
_ROUNDED = re.compile(r"\d[.,]\d+E\+\d\d")
NO = ("no", "n", "false", "0", "off")
_TRUTHS = dict.fromkeys(("yes", "y", "true", "1", "x", "on"), True) | dict.fromkeys(NO, False)
_GROUPED = re.compile(r"\d{1,3}([, '\xa0\u202f]\d{3})+(\.0+)?")
_EXPONENT = re.compile(r"\d([.,]\d{1,15})?[eE]\+?\d{1,2}")
_WHOLE = re.compile(r"(\d{1,12})([.,]00?)?", re.ASCII)
_SPEED = re.compile(r"(\d{1,12}(?:[.,]\d{1,2})?) ?([kmgt])(?:b|bps|be|e|b/s|bit/s|bit)?", re.IGNORECASE)
_MBPS = {"k": Decimal("0.001"), "m": Decimal(1), "g": Decimal(1000), "t": Decimal(10**6)}
_DISTRIBUTIONS = "ubuntu debian rhel redhat rocky alma almalinux centos fedora sles suse proxmox"
_PLATFORM_NAMES = {
    squashed(name): platform for platform, driver in DRIVERS.items() for name in (driver.label, platform)
} | dict.fromkeys(_DISTRIBUTIONS.split(), "linux")
_ROLES = {
    "other": "pdu|power|panel|console|ups\\b",
    "switch": "switch|leaf|spine|router|\\btor\\b",
    "target": "target|array|storage(?! (server|node|host))",
    "host": "host|server|node|hypervisor|compute",
}
_PORT_KINDS = {
    "lag": r"\blag\b|aggregation|bond|channel$",
    "vnic": r"^virtual|^bridge",
    "management": r"^mgmt",
    "infiniband": r"^[sdqfehnx]dr",
}


def require_intact(text: str, field: str) -> None:
    if text == BECAME_A_DATE:
        raise ValidationError(
            "The spreadsheet turned this into a date. Format the column as text, and retype it."
        )
    if text in _SPREADSHEET_ERRORS:
        raise ValidationError(f"The cell's formula failed with {text}.")
    if "E+" in text and field != "speed_mbps" and _ROUNDED.fullmatch(text):
        raise ValidationError(
            f"The spreadsheet rounded this to {text}. Format the column as text, and retype it."
        )


def truth(text: str) -> bool:
    if text.lower() not in _TRUTHS:
        raise ValidationError("Write yes or no.")
    return _TRUTHS[text.lower()]


def whole_number(text: str) -> int:
    if _EXPONENT.fullmatch(text):
        text = f"{Decimal(text.replace(',', '.')).normalize():f}"
    plain = re.sub(r"\..*|\D", "", text) if _GROUPED.fullmatch(text) else text
    if not (match := _WHOLE.fullmatch(plain)) or not int(match[1]):
        raise ValidationError("Write a whole number above zero, in digits alone.")
    return int(match[1])


@lru_cache(maxsize=256)
def speed_mbps(text: str, header: str) -> int | None:
    """The unit is the cell's own, or else the header's. Zero is how many programs say that none is known."""
    if text == "0":
        return None
    unit = squashed(header).removeprefix("speed")[:1]
    if match := _SPEED.fullmatch(text) or (unit == "g" and _SPEED.fullmatch(text + unit)):
        return int(Decimal(match[1].replace(",", ".")) * _MBPS[match[2].lower()])
    if not unit:
        raise ValidationError("Give the unit, as in 100G, or head the column “Speed (Mbps)”.")
    return int(whole_number(text) * _MBPS[unit])


def address(text: str) -> str:
    """Without the prefix length that an IPAM adds."""
    return re.sub(r"/\d{1,3}$", "", text)


def names(text: str) -> list[str]:
    return [name.strip() for name in re.split("[,\n]", text) if name.strip()]


def protocol(text: str) -> str:
    for value, label in Endpoint.Protocol.choices:
        if squashed(text) in (squashed(value), squashed(str(label))):
            return value
    raise ValidationError(f"Write one of {', '.join(Endpoint.Protocol.values)}.")


@lru_cache(maxsize=256)
def platform_named(text: str) -> str:
    """The first that the text names, the longest name first: "Cumulus Linux 5.9" is not Linux."""
    words = re.findall("[a-z0-9]+", text[:100].lower())
    runs = ("".join(words[start:end]) for start in range(len(words)) for end in range(len(words), start, -1))
    return next((_PLATFORM_NAMES[run] for run in runs if run in _PLATFORM_NAMES), "")


def platform(text: str) -> str:
    if found := platform_named(text):
        return found
    raise ValidationError(
        f"Write one of {', '.join(sorted(DRIVERS))}. Or leave it empty to have it detected, "
        "or write no under Managed."
    )


def role(text: str) -> str:
    return next((kind for kind, words in _ROLES.items() if re.search(words, text.lower())), "other")


@lru_cache(maxsize=256)
def port_kind(text: str, header: str) -> str:
    """Under "Type", NetBox and others name the socket, of which there are hundreds."""
    if text.lower() in KINDS:
        return text.lower()
    found = next((kind for kind, words in _PORT_KINDS.items() if re.search(words, text.lower())), "")
    if not found and squashed(header) != "type":
        raise ValidationError(f"Write one of {', '.join(KINDS)}.")
    return found or "physical"
