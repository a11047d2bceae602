"""Settings that live in the store, and that every process follows from its next call."""

from typing import Any

from muninn.config import load_settings
from muninn.model.errors import InvalidInput, suggest
from muninn.model.inputs import Metadata, Name
from muninn.model.settings import TENANT_SECTIONS
from muninn.model.weights import PROFILES, Weights, resolve_weights
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.runtime import WEIGHTS
from muninn.store.tables import tenants
from muninn.store.writer import Writer


@operation("admin", "admin")
def set_weights(call: Call, weights: Name | Metadata | None, *, agent: Name | None = None) -> dict[str, Any]:
    """Set how an agent's recalls are ranked; by default this handle's agent. None goes back to the defaults."""
    resolve_weights(*call.policy.weights("")[:1], weights)
    name = WEIGHTS + (agent or call.caller.agent)
    call.write(lambda writer: tenants.put_setting(writer, name, weights, writer.now))
    return _in_force(Call(call.runtime, call.caller), agent or call.caller.agent)


@operation("reader", audited=False)
def weights(call: Call, overrides: Name | Metadata | None = None) -> dict[str, Any]:
    """The weights that this agent's `recall` would rank by, given these as its `weights`."""
    return _in_force(call, call.caller.agent, overrides)


def _in_force(call: Call, agent: str, overrides: str | dict[str, Any] | None = None) -> dict[str, Any]:
    """In the form that `set_weights` takes."""
    resolved = resolve_weights(*call.policy.weights(agent), overrides)
    options = {"decay_rate": resolved.decay_rate, "weak_below": resolved.weak_below}
    return {"profile": resolved.profile, **resolved.signals, **options, **_changed(resolved)}


def _changed(weights: Weights) -> dict[str, float]:
    """The coefficients that are not those of its profile."""
    usual = PROFILES[weights.profile]
    return dict(
        sorted({**weights.confidence, **weights.deep}.items() - {**usual.confidence, **usual.deep}.items())
    )


@operation("reader", "tools", audited=False)
def timezone(call: Call) -> str:
    """The IANA name of the zone in which the store reads a time that names none."""
    return call.runtime.settings.timezone


@operation("admin", "admin")
def configure(call: Call, /, **sections: Metadata | None) -> dict[str, Any]:
    """Override settings for this tenant, as in `configure(facts={"extract": False})`, and return those in force.

    Keys that are not given stay. A key or a section set to None goes back to the configuration's value.
    """
    for name in sections:
        if name not in TENANT_SECTIONS:
            raise InvalidInput(f"A tenant cannot set {name!r}. {suggest(name, TENANT_SECTIONS)}")

    def job(writer: Writer) -> None:
        stored = tenants.settings(writer)
        for name, given in sections.items():
            merged = {} if given is None else stored.get(name, {}) | given
            kept = {key: value for key, value in merged.items() if value is not None}
            checked = getattr(load_settings({name: kept}), name)
            tenants.put_setting(
                writer, name, checked.model_dump(mode="json", include={*kept}) or None, writer.now
            )

    if sections:
        call.write(job, alone=True)
    return Call(call.runtime, call.caller).settings.model_dump(mode="json", include={*TENANT_SECTIONS})
