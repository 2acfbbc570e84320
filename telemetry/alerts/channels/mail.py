"""Plain text over SMTP. The messages of one alert form a thread."""

import smtplib
import ssl
from contextlib import closing, suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime

from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from telemetry.alerts.channels import base, prose
from telemetry.alerts.channels.base import Channel, NotDelivered, Secrets, network_errors
from telemetry.models import Delivery, Destination

_MOST_SHOWN = 50


def _check(destination: Destination, secrets: Secrets) -> None:
    for name, addresses in (("sender", [destination.sender]), ("recipients", destination.addresses)):
        for address in addresses or [destination.recipients]:
            try:
                validate_email(address if address.isascii() else "")
            except ValidationError:
                raise ValidationError({name: f"{address} is not a plain email address."}) from None
    password = secrets.get("secret", "")
    if destination.username and not password:
        raise ValidationError({"secret": "Enter the password. A stored one is not sent to another server."})
    if password and not destination.username:
        raise ValidationError({"username": "Enter the user name that goes with the password."})
    if password and destination.transport == Destination.Transport.TCP:
        raise ValidationError({"transport": "Choose STARTTLS or TLS: a password is never sent unencrypted."})
    if not (destination.username + password).isascii():
        raise ValidationError({"secret": "The user name and password must be ASCII."})


def _message(destination: Destination, delivery: Delivery) -> EmailMessage:
    domain = destination.sender.rpartition("@")[2]
    alert = delivery.data.get("alert")
    first = delivery.event == Delivery.Event.OPENED
    message = EmailMessage(SMTP.clone(cte_type="7bit"))
    # An encoded word in the title would be decoded, and could hold a line break.
    message["Subject"] = f"[Dropless] {prose.line(delivery.title, 200)}".replace("=?", "= ?")
    message["From"] = destination.sender
    message["To"] = ", ".join(destination.addresses)
    message["Date"] = format_datetime(delivery.created_at)
    message["Message-ID"] = f"<{alert if first else delivery.message_id}@{domain}>"
    if alert and not first:
        message["In-Reply-To"] = message["References"] = f"<{alert}@{domain}>"
    message["Auto-Submitted"] = "auto-generated"
    parts = ["\n".join(lines) for lines in prose.paragraphs(delivery, _MOST_SHOWN)]
    message.set_content("\n\n".join(filter(None, [*parts, delivery.data["url"]])))
    return message


def _connect(destination: Destination) -> smtplib.SMTP:
    host, port = destination.host, destination.port or 0
    if destination.transport == Destination.Transport.TLS:
        return smtplib.SMTP_SSL(
            host, port, timeout=base.TIMEOUT_SECONDS, context=ssl.create_default_context()
        )
    return smtplib.SMTP(host, port, timeout=base.TIMEOUT_SECONDS)


def _send(destination: Destination, secrets: Secrets, delivery: Delivery) -> str | None:
    with network_errors():
        try:
            with closing(_connect(destination)) as server:
                if destination.transport == Destination.Transport.STARTTLS:
                    server.starttls(context=ssl.create_default_context())
                if destination.username:
                    server.login(destination.username, secrets["secret"])
                refused = server.send_message(_message(destination, delivery))
                # The server has the message by now, so a poor farewell must not cause a second one.
                with suppress(OSError):
                    server.quit()
        except smtplib.SMTPAuthenticationError:
            raise NotDelivered(
                "The mail server refused the user name or password.", wait_seconds=300
            ) from None
        except smtplib.SMTPNotSupportedError:
            raise NotDelivered(
                "The mail server does not offer STARTTLS, or does not offer a login."
            ) from None
        except smtplib.SMTPRecipientsRefused:
            raise NotDelivered("The mail server refused every recipient.") from None
        except smtplib.SMTPResponseException as error:
            final = isinstance(error, smtplib.SMTPDataError) and error.smtp_code >= 500
            raise NotDelivered(f"The mail server answered {error.smtp_code}.", final=final) from None
    return f"The mail server refused {', '.join(refused)}." if refused else None


CHANNEL = Channel(
    send=_send,
    check=_check,
    fields={
        "recipients": ("To", "Addresses, separated by commas."),
        "sender": ("From", ""),
        "host": ("Mail server", ""),
        "transport": ("Connection", ""),
        "port": ("Port", "Left empty: 587 for STARTTLS, 465 for TLS, 25 unencrypted."),
        "username": ("User name", "Leave it empty if the server needs no login."),
        "secret": ("Password", ""),
    },
    required=("recipients", "sender", "host"),
    ports={"starttls": 587, "tls": 465, "tcp": 25},
    sends_secret=True,
)
