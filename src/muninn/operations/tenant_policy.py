"""What holds for one tenant: the configuration, overlaid with what its admins have set."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from muninn.model.settings import TENANT_SECTIONS, Settings
from muninn.model.weights import WeightSpec
from muninn.text.masking import Masker

WEIGHTS = "weights/"
"""With an agent's name, the name of the stored setting that holds its weights."""


@dataclass(frozen=True)
class Policy:
    base: Settings
    stored: Mapping[str, Any]
    revision: int | None = None
    secret: bytes | None = None

    @cached_property
    def settings(self) -> Settings:
        sections = {name: getattr(self.base, name) for name in TENANT_SECTIONS if name in self.stored}
        return self.base.model_copy(
            update={
                name: type(old)(**{**old.model_dump(), **self.stored[name]}) for name, old in sections.items()
            }
        )

    @cached_property
    def masker(self) -> Masker:
        return Masker(self.settings.masking, self.secret or b"", self.settings.people.region)

    def weights(self, agent: str) -> tuple[WeightSpec | None, ...]:
        """The layers of an agent's weights, lowest first."""
        return self.settings.retrieval.default_weights, self.stored.get(WEIGHTS + agent)
