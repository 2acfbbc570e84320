from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator

one_line = RegexValidator(r"[\x00-\x1f\x7f]", "Control characters are not allowed.", inverse_match=True)
host_name_or_address = RegexValidator(
    r"\A[A-Za-z0-9:]([A-Za-z0-9._:-]*[A-Za-z0-9])?\Z", "Enter a host name or an IP address, without a port."
)


def between(low: int, high: int) -> list[MinValueValidator | MaxValueValidator]:
    return [MinValueValidator(low), MaxValueValidator(high)]
