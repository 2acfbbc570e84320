"""Masks secrets in device output before it reaches a transcript or a message."""

import re

MASK = "<redacted>"

_PRIVATE_KEY = re.compile(
    r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----).*?(?=-----END |\Z)",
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
          | community-map | (?<=[0-9g][ ])trap(?=[ ]\S+[ ](?:description|owner))
          | key-octet-string | auth(?=[ ]+(?:md5|sha)) | priv | encrypted | md5
          | authentication(?=[ ]+(?:text|md5))
          | license[ ]install
          | snmp-server[ ]host[ ]\S{1,255}
        )[ \t]+)[^\s:=][^\r\n]*""",
    re.IGNORECASE | re.VERBOSE,
)
_NVME_KEY = re.compile(r"(?:DHHC-1|NVMeTLSkey-1):\S+")


def redact(text: str) -> str:
    """Errs towards hiding too much: the result is for people, never for a parser."""
    text = _PRIVATE_KEY.sub(rf"\1{MASK}", text)
    for labelled in (_URL_PASSWORD, _ASSIGNED, _CLI_KEYWORD):
        text = labelled.sub(rf"\1{MASK}", text)
    return _NVME_KEY.sub(MASK, _CRYPT_HASH.sub(MASK, text))
