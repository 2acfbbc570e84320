"""How long devices are waited for, and their counters kept."""

from portal.settings.base import env

DEVICE_CONNECT_SECONDS: float = env.float("DROPLESS_CONNECT_SECONDS", default=10)
DEVICE_REPLY_SECONDS: float = env.float("DROPLESS_REPLY_SECONDS", default=30)
# Days of counters to keep, by the seconds that a row covers. 0 is single polls.
COUNTER_RETENTION_DAYS: dict[int, float] = {
    0: env.float("DROPLESS_KEEP_POLLS_DAYS", default=1),
    300: env.float("DROPLESS_KEEP_5_MINUTES_DAYS", default=14),
    3600: env.float("DROPLESS_KEEP_HOURS_DAYS", default=90),
    21_600: env.float("DROPLESS_KEEP_6_HOURS_DAYS", default=400),
}
