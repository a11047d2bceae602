"""The settings of the consolidator, retention and the audit."""

from typing import Annotated, Any, Literal

from pydantic import Field, ValidatorFunctionWrapHandler, WrapValidator, field_validator

from muninn.model.settings.section import Seconds, Section

FOREVER = "forever"
AUDIT_DAYS = 90


def _days(value: Any, check: ValidatorFunctionWrapHandler) -> Any:
    try:
        return check(value)
    except ValueError:
        raise ValueError(f"this must be a number of days above 0 and up to 365,000, or {FOREVER!r}") from None


Days = Annotated[Annotated[float, Field(gt=0, le=365_000)] | Literal["forever"], WrapValidator(_days)]


class ConsolidationSettings(Section):
    enabled: bool = True
    """With `false`, nothing is queued or sent."""
    characters_per_call: Annotated[int, Field(ge=500, le=1_048_576)] = 8000
    """Of the turns that one call to the LLM reads. A longer episode is read in parts."""
    attempts: Annotated[int, Field(ge=1, le=100)] = 10
    """How often a job is tried before it has failed."""
    lease: Seconds = 600
    """Seconds until another process may take over a job."""
    quarantine_trust_tier: bool = True
    """Untrusted content is always quarantined. `false` is refused."""

    @field_validator("quarantine_trust_tier")
    @classmethod
    def _always_quarantined(cls, quarantine: bool) -> bool:
        if not quarantine:
            raise ValueError("this cannot be turned off. Write what you do trust with trust='standard'")
        return quarantine


class RetentionSettings(Section):
    """What a tenant has asked to have deleted. By default, nothing."""

    working_days: Days = "forever"
    """As `episodic_days`, for records written with `tier='working'`."""
    episodic_days: Days = "forever"
    """Delete a record of this tier or of `data`, with its versions and extracted facts, when its latest version is
    this old. Days may be a fraction, or `forever`, which is the default."""
    semantic_days: Days = "forever"
    """As `episodic_days`, for facts and entities that are records in their own right."""
    procedural_days: Days = "forever"
    """As `episodic_days`, for procedures."""
    counted_from: Literal["stored_at", "at"] = "stored_at"
    """`at` is the time in the world, by which old history is deleted soon after it is imported."""
    unread_days: Days = "forever"
    """Decay: delete an episode that is this old in the store, if neither it nor its facts were read in that
    time."""
    unread_max_importance: Annotated[float, Field(ge=0, le=1)] = 0.5
    """Decay spares an episode if it, or one of its facts, is more important than this."""
    old_version_days: Days = "forever"
    """Compaction: delete a version this long after it was replaced. One that another record was derived from stays,
    as does an unsettled concurrent edit."""
    keep_facts: bool = False
    """Compaction: when age or decay takes an episode, its facts stay as semantic records, with their ids, times and
    lineage."""

    @property
    def deletes(self) -> bool:
        return any(value != FOREVER for name, value in self if name.endswith("_days"))


class AuditSettings(Section):
    reads: bool = True
    """Whether reads are entered. One of ten hits takes about 400 bytes."""
    keep_days: Days | None = None
    """How long reads and refusals are kept, in days or `forever`. Unless it is set, 90 days, and none is dropped
    while the tenant has a legal hold; but for ever in a store that release 0.1.0 made."""
