"""The base of everything that is stored or configured."""

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    """Immutable, finite, and with no unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)
