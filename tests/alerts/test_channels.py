"""What each kind of receiver is sent, with text from a device that tries to be more than text."""

import email
import email.policy
import re
import socket
from pathlib import Path

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from django.utils import timezone

from benchmarks.rig.processes import free_port
from core.access import PORTAL
from telemetry.alerts import destinations
from telemetry.alerts.channels import webhook
from telemetry.models import Finding
from tests.alerts import receivers
from tests.alerts.receivers import PATH, SIGNING_SECRET, WAIT_SECONDS, add, deliver

HOSTILE = "<!channel> [x](//y) {{DATE(z)}} &\r\nBcc: a@b.test\x1b"
FLAT = "<!channel> [x](//y) {{DATE(z)}} & Bcc: a@b.test "
KEY = "0123456789abcdef0123456789abcdef"
MAIL = {"host": "127.0.0.1", "sender": "dropless@noc.test", "recipients": "a@noc.test, b@noc.test"}


@pytest.fixture
def storm(found):
    return found(summary=HOSTILE, actual="90%", affected=["h3", "h2"])


@pytest.fixture
def flood(found, fabric):
    fabric.name = "&" * 100
    fabric.save()
    for number in range(15):
        found(port=f"{'&' * 200}{number}", summary="€" * 5000, actual="&" * 5000, fix="&" * 5000)


def resolve_all():
    Finding.objects.update(state="resolved", resolved_at=timezone.now())
    deliver()


@pytest.fixture
def tls(tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "receiver.pem"))
    return receivers.tls_context(tmp_path / "receiver.pem")


@pytest.fixture
def mail_server():
    class Mailbox(list):
        async def handle_RCPT(self, _server, _session, envelope, address, _options):
            if address.startswith("gone"):
                return "550 No such user"
            envelope.rcpt_tos.append(address)
            return "250 OK"

        async def handle_DATA(self, _server, _session, envelope):
            self.append(
                (envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default))
            )
            return "250 OK"

    def check_login(_server, _session, _envelope, _mechanism, given):
        return AuthResult(success=tuple(given) == (b"portal", b"hush"), handled=False)

    running = []

    def start(**options):
        running.append(Controller(Mailbox(), "127.0.0.1", free_port(), authenticator=check_login, **options))
        running[-1].start()
        return running[-1]

    yield start
    for server in running:
        server.stop()


def test_signatures_agree_with_the_standards_published_example():
    secret, message_id = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "msg_p5jXN8AQM9LWM0D4loKWxJek"
    signature = webhook.sign(secret, message_id, "1614265330", b'{"test": 2432232314}')
    assert signature == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


def test_a_webhook_gets_the_finding_as_it_is_and_the_manuals_code_verifies_it(storm, web):
    add(url=web.url)
    deliver()
    [posted] = web.taken()
    manual = {}
    exec(re.search(r"```python\n(.*?)```", Path("docs/alerts.md").read_text(), re.S)[1], manual)
    assert manual["is_genuine"](SIGNING_SECRET.encode(), posted.headers, posted.body)
    assert not manual["is_genuine"](SIGNING_SECRET.encode(), posted.headers, posted.body + b" ")
    assert posted.path == PATH
    assert posted.json == {
        "type": "alert.opened",
        "timestamp": "2027-03-01T00:00:00+00:00",
        "title": f"Critical in Main: {HOSTILE}",
        "data": {
            "alert": posted.json["data"]["alert"],
            "fabric": {"id": storm.fabric_id, "name": "Main"},
            "code": "pause_storm",
            "check": storm.definition.title,
            "severity": "critical",
            "count": 1,
            "unresolved": 1,
            "url": f"https://dropless.test/findings/{storm.pk}/",
            "findings": [
                {
                    "id": storm.pk,
                    "severity": "critical",
                    "state": "open",
                    "device": "h1",
                    "port": "p1",
                    "summary": HOSTILE,
                    "expected": "",
                    "actual": "90%",
                    "fix": "Reset it.",
                    "affected": ["h3", "h2"],
                    "opened_at": "2027-03-01T00:00:00+00:00",
                    "resolved_at": None,
                }
            ],
        },
    }


def test_slack_gets_plain_text_blocks_with_no_mention(storm, web):
    add("slack", url=web.url)
    deliver()
    title = "Critical in Main"
    text = "&lt;!channel&gt; [x](//y) {{DATE(z)}} &amp; Bcc: a@b.test \nFound: 90%\nAffected: h2 and h3\nFix: Reset it."
    link = f"<https://dropless.test/findings/{storm.pk}/|Open in Dropless>"
    assert [each.json for each in web.taken()] == [
        {
            "text": f"{title}: {text.splitlines()[0]}",
            "mrkdwn": False,
            "unfurl_links": False,
            "blocks": [
                {"type": "header", "text": {"type": "plain_text", "text": title, "emoji": False}},
                {"type": "section", "text": {"type": "plain_text", "text": text, "emoji": False}},
                {"type": "section", "text": {"type": "mrkdwn", "text": link, "verbatim": True}},
            ],
        }
    ]


def test_teams_gets_an_adaptive_card_with_no_markdown(storm, web):
    add("teams", url=web.url)
    web.replies = [(202, {})]
    deliver()
    [message] = (each.json for each in web.taken())
    [attachment] = message["attachments"]
    card = attachment["content"]
    assert (message["type"], attachment["contentType"], card["type"], card["version"]) == (
        "message",
        "application/vnd.microsoft.card.adaptive",
        "AdaptiveCard",
        "1.2",
    )
    assert {(block["type"], block["inlines"][0]["type"]) for block in card["body"]} == {
        ("RichTextBlock", "TextRun")
    }
    assert [block["inlines"][0]["text"] for block in card["body"]] == [
        "Critical in Main",
        FLAT.replace("{", "{\u200b"),
        "Found: 90%",
        "Affected: h2 and h3",
        "Fix: Reset it.",
    ]
    assert [each["url"] for each in card["actions"]] == [f"https://dropless.test/findings/{storm.pk}/"]


def test_long_alerts_are_cut_to_what_each_service_takes(flood, web):
    posted = {}
    for kind, values in (("slack", {}), ("teams", {}), ("pagerduty", {"secret": KEY})):
        add(kind, url=web.url, **values)
        deliver()
        [posted[kind]] = web.taken()
    header, *sections = (block["text"]["text"] for block in posted["slack"].json["blocks"])
    assert (len(header) <= 150, header[-6:]) == (True, "&amp;…")
    assert (len(sections), sections[-2]) == (12, "And 5 more.")
    assert 2990 < max(map(len, sections)) <= 3000
    assert 10_000 < len(posted["teams"].body) <= 18_000
    assert (
        posted["teams"].json["attachments"][0]["content"]["body"][-1]["inlines"][0]["text"] == "And 12 more."
    )
    assert len(posted["pagerduty"].json["payload"]["summary"]) <= 1024


def test_pagerduty_gets_one_incident_that_is_resolved_with_the_last_finding(storm, found, web):
    other = found("h2")
    add("pagerduty", url=web.url, secret=KEY)
    deliver()
    [trigger] = (each.json for each in web.taken())
    keys = {"routing_key": KEY, "dedup_key": trigger["dedup_key"]}
    assert trigger == keys | {
        "event_action": "trigger",
        "client": "Dropless",
        "client_url": f"https://dropless.test/findings/?fabric={storm.fabric_id}&code=pause_storm",
        "payload": {
            "summary": f"Critical in Main: {FLAT} And 1 more like it.",
            "severity": "critical",
            "source": "h1",
            "component": "p1",
            "group": "Main",
            "class": "pause_storm",
            "timestamp": "2027-03-01T00:00:00+00:00",
            "custom_details": {
                "findings": [
                    f"{FLAT} Found: 90% Affected: h2 and h3 Fix: Reset it.",
                    "h2 is pausing. Fix: Reset it.",
                ]
            },
        },
    }
    other.delete()
    deliver()
    assert web.taken() == []
    resolve_all()
    assert [each.json for each in web.taken()] == [keys | {"event_action": "resolve"}]


def test_a_test_of_pagerduty_leaves_no_incident_open(db, web):
    delivery = destinations.send_test(PORTAL, add("pagerduty", url=web.url, secret=KEY))
    deliver()
    key = str(delivery.message_id)
    assert [(each.json["event_action"], each.json["dedup_key"]) for each in web.taken()] == [
        ("trigger", key),
        ("resolve", key),
    ]


@pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")
@pytest.mark.parametrize("transport", ["tcp", "starttls", "tls"])
def test_mail_is_one_thread_of_plain_text_with_no_added_header(found, mail_server, tls, transport):
    options = {
        "tcp": {},
        "starttls": {"tls_context": tls, "require_starttls": True, "auth_required": True},
        "tls": {"ssl_context": tls, "auth_require_tls": False, "auth_required": True},
    }
    server = mail_server(**options[transport])
    login = {} if transport == "tcp" else {"username": "portal", "secret": "hush"}
    add("email", port=server.port, transport=transport, **MAIL, **login)
    storm = found(summary=f"{HOSTILE}é =?utf-8?q?=0D=0A?=")
    deliver()
    resolve_all()
    (recipients, opened), (_, ended) = server.handler
    assert recipients == ["a@noc.test", "b@noc.test"]
    assert opened["Subject"] == f"[Dropless] Critical in Main: {FLAT}é = ?utf-8?q?=0D=0A?="
    assert (opened["Bcc"], opened.get_content_type()) == (None, "text/plain")
    link = f"https://dropless.test/findings/{storm.pk}/"
    assert opened.get_content().splitlines() == [f"{FLAT}é =?utf-8?q?=0D=0A?=", "Fix: Reset it.", "", link]
    assert ended["In-Reply-To"] == opened["Message-ID"] != ended["Message-ID"]


@pytest.mark.filterwarnings("ignore:Session.login_data")
def test_each_mail_failure_is_named(db, mail_server, tls, monkeypatch):
    plain, secure = mail_server(), mail_server(tls_context=tls)

    def outcome(server, **values):
        delivery = destinations.send_test(PORTAL, add("email", port=server.port, **MAIL | values))
        deliver()
        delivery.refresh_from_db()
        return f"{delivery.status}: {delivery.error}"

    assert [
        outcome(plain),
        outcome(plain, transport="tls"),
        outcome(secure, username="portal", secret="wrong"),
        outcome(secure, recipients="gone@noc.test"),
        outcome(secure, recipients="gone@noc.test; a@noc.test"),
    ] == [
        "failed: The mail server does not offer STARTTLS, or does not offer a login.",
        "failed: No TLS session could be set up. Check the port and whether it expects TLS.",
        "failed: The mail server refused the user name or password.",
        "failed: The mail server refused every recipient.",
        "delivered: The mail server refused gone@noc.test.",
    ]
    monkeypatch.delenv("SSL_CERT_FILE")
    assert outcome(secure) == "failed: The receiver's certificate is not trusted: self-signed certificate."


@pytest.mark.parametrize("transport", ["udp", "tcp", "tls"])
def test_syslog_gets_one_record_for_each_finding(storm, found, serving, tls, transport):
    found("h2", summary="€" * 5000)
    server = serving(receivers.syslog_server(transport, tls))
    add("syslog", host="127.0.0.1", port=server.server_address[1], transport=transport)
    deliver()
    start = (
        f"<130>1 2027-03-01T00:00:00+00:00 {socket.gethostname()} dropless - alert.opened - \ufeff"
        "Critical in Main: "
    ).encode()
    records = [
        start + f"{FLAT} Found: 90% Affected: h2 and h3 Fix: Reset it.".encode(),
        start + "€".encode() * ((2048 - len(start)) // 3),
    ]
    expected = records if transport == "udp" else [b"".join(b"%d %b" % (len(each), each) for each in records)]
    assert [server.received.get(timeout=WAIT_SECONDS) for _ in expected] == expected
