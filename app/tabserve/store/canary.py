"""A canary: a version that answers a share of the traffic beside the live one."""

from __future__ import annotations

import hashlib
import random

from pydantic import Field

from tabserve.common.frozen import Frozen

_DRAW_BYTES = 6


class Canary(Frozen):
    version: int = Field(ge=1)
    share: float = Field(gt=0, le=100, description="Percent of the traffic.")
    beside: int = Field(ge=1, description="The live version that it was checked against. It counts beside no other.")

    def takes(self, name: str, routing_key: bytes | None) -> bool:
        """A key always draws the same number, so a larger share keeps everyone whom a smaller one had.

        The model and the version enter the draw, so that the same customers do not get every canary.
        """
        if not routing_key:
            return random.random() * 100 < self.share
        text = b"%b\n%d\n%b" % (name.encode(), self.version, routing_key)
        digest = hashlib.blake2b(text, digest_size=_DRAW_BYTES).digest()
        draw: float = int.from_bytes(digest) / 256**_DRAW_BYTES
        return draw * 100 < self.share
