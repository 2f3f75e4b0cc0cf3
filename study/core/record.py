"""The base of everything that is stored or compared by value."""

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Caveat(Record):
    """What a reader must know before quoting a score: a word or two, and a sentence."""

    tag: str
    sentence: str
