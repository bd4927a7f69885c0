"""Training's messages, for someone who sees the page and neither the spec nor the command line."""

from __future__ import annotations

import re

_KEY = r"(?:fields|rating)(?:\.\w+)+"
_PLACES = re.compile(rf"^{_KEY}: | \({_KEY}[^()]*\)|, at {_KEY}|^.+ is invalid:\s+(?:the spec: )?")
_LAST_OPTIONS = re.compile(r"(;| with)? --(increasing|free|ignore).*")  # the page has buttons for them


def for_the_page(message: str) -> str:
    message = _PLACES.sub("", message)
    message = _LAST_OPTIONS.sub(lambda found: "." if found[1] else "", message)
    return message[:1].upper() + message[1:]
