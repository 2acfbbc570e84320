from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator

# For use in a character class. Unicode's own line breaks are among them.
CONTROLS = r"\x00-\x1f\x7f-\x9f\u2028\u2029"

one_line = RegexValidator(f"[{CONTROLS}]", "Control characters are not allowed.", inverse_match=True)
host_name_or_address = RegexValidator(
    r"\A[A-Za-z0-9:]([A-Za-z0-9._:-]*[A-Za-z0-9])?\Z", "Enter a host name or an IP address, without a port."
)


def between(low: int, high: int) -> list[MinValueValidator | MaxValueValidator]:
    return [MinValueValidator(low), MaxValueValidator(high)]
