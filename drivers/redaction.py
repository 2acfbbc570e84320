"""Masks secrets in device output before it reaches a transcript or a message."""

import json
import re
from contextlib import suppress
from typing import Any

MASK = "<redacted>"

_PRIVATE_KEY = re.compile(
    r"(----[- ]BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[- ]----).*?(?=----[- ]END |\Z)",
    re.DOTALL,
)
_CRYPT_HASH = re.compile(r"\$(?:[1-9]|2[abxy]|y|sha1)\$[^\s\"']+")
_URL_PASSWORD = re.compile(r"(://[^\s:/@]{1,128}:)[^\s@]{1,256}(?=@)")
# JSON, YAML and shell spellings: "password": "x", dhchap_secret=x, --dhchap-secret=x.
_ASSIGNED = re.compile(
    r"""((?:password|passwd|passphrase|passkey|secret|community|token|psk|(?:auth|priv|private|dhchap|ctrl)[_-]?key)
        ["']?[ \t]{0,8}[:=][ \t]{0,8})("(?:[^"\\\n]|\\.)*"?|'[^'\n]*'?|[^\s{\[]\S*)""",
    re.IGNORECASE | re.VERBOSE,
)
# On a CLI, the options between a keyword and its secret vary by vendor and release, and a line can
# hold several secrets, so everything after the first keyword goes.
_CLI_KEYWORD = re.compile(
    r"""((?<![\w-])(?:
            (?:[a-z0-9]{1,20}-){0,3}(?:password|passwd|secret|passphrase|key|key-string|community)
            (?![ ]+(?:is|was|has|for|required|expired|not|chain|strength-check)\b)
          | ssd-control-end | community-map | (?<=[0-9g][ ])trap(?=[ ]\S+[ ](?:description|owner))
          | key-octet-string | auth(?=[ ]+(?:md5|sha)) | priv | encrypted | md5
          | authentication(?=[ ]+(?:text|md5))
          | license[ ]install
          | snmp-server[ ]host[ ]\S{1,255}
        )[ \t]+)[^\s:=][^\r\n]*""",
    re.IGNORECASE | re.VERBOSE,
)
_NVME_KEY = re.compile(r"(?:DHHC-1|NVMeTLSkey-1):\S+")
_JSON_START = re.compile(r'(?:^|(?<=\}))(?:\{\s{0,80}"|\[\s{0,80}[{"])', re.MULTILINE)
_SECRET_NAME = re.compile(
    r"passw(?:or)?d|passphrase|passkey|secret|communit|token|psk|(?:^|auth|priv|private|dhchap|ctrl|[_ -])key$",
    re.IGNORECASE,
)


def redact(text: str) -> str:
    """Errs towards hiding too much: the result is for people, never for a parser."""
    # Most configuration lines get no reply.
    if not text:
        return text
    text = _PRIVATE_KEY.sub(rf"\1{MASK}", text)
    for labelled in (_URL_PASSWORD, _ASSIGNED, _CLI_KEYWORD):
        text = labelled.sub(rf"\1{MASK}", text)
    return _NVME_KEY.sub(MASK, _CRYPT_HASH.sub(MASK, text))


def redact_reply(text: str) -> str:
    """Like `redact`, but JSON stays JSON, so that a driver can still read the result."""
    pieces, done, position = [], 0, 0
    while start := _JSON_START.search(text, position):
        position = start.end()
        with suppress(ValueError, RecursionError):
            document, end = json.JSONDecoder(strict=False).raw_decode(text, start.start())
            original, masked = text[start.start() : end], _redact_json(document)
            pieces.append(redact(text[done : start.start()]))
            pieces.append(
                original if masked == document else json.dumps(masked, indent=2 if "\n" in original else None)
            )
            done = position = end
    return "".join([*pieces, redact(text[done:])])


def _redact_json(value: Any) -> Any:
    if isinstance(value, dict):
        # All that is under a secret's name goes, since communities are often keys themselves.
        return {
            redact(name): MASK if each and _SECRET_NAME.search(name) else _redact_json(each)
            for name, each in value.items()
        }
    if isinstance(value, list):
        return [_redact_json(each) for each in value]
    return redact(value) if isinstance(value, str) else value
