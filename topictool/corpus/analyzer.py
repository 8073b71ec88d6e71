"""From text to terms."""

import re
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class Analyzer:
    """A plain callable, wholly described by the data that a model stores."""

    ready_made: bool = False  # the text is terms already, separated by white space

    def __call__(self, text: str) -> list[str]:
        return text.split() if self.ready_made else re.findall(r"[^\W\d]\w+", text.casefold())

    def to_json(self) -> dict[str, Any]:
        return {"ready_made": self.ready_made}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**stored)

    def describe(self) -> dict[str, str]:
        """The settings in words, for `topictool info`."""
        return {"terms": "taken as given" if self.ready_made else "words"}
