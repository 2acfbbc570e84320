"""One module for each way of reaching people or programs."""

from telemetry.alerts.channels import mail, pagerduty, slack, syslog, teams, webhook
from telemetry.alerts.channels.base import Channel

CHANNELS: dict[str, Channel] = {
    "email": mail.CHANNEL,
    "slack": slack.CHANNEL,
    "teams": teams.CHANNEL,
    "pagerduty": pagerduty.CHANNEL,
    "syslog": syslog.CHANNEL,
    "webhook": webhook.CHANNEL,
}
