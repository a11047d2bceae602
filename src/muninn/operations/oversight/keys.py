"""Making, listing and revoking API keys. A key makes and revokes only keys that are no stronger than itself."""

from muninn.model import times
from muninn.model.access import ROLE_RANK, Role
from muninn.model.errors import Forbidden, InvalidInput, NotFound, Unauthenticated
from muninn.model.inputs import Name
from muninn.model.keys import SECRET, ApiKey, NewKey, hashed, new_secret
from muninn.model.records import TRUST_RANK, Trust, least_trust
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.store.reader import Reader
from muninn.store.store import Store
from muninn.store.tables import audit, keys, tenants
from muninn.store.tables.audit import Happening
from muninn.store.writer import Writer


@operation("admin", "admin", audited=False)
def create_key(
    call: Call,
    *,
    role: Role = "writer",
    agent: Name | None = None,
    ceiling: Trust | None = None,
    name: Name | None = None,
) -> NewKey:
    """Make a key for this tenant; with the role "operator", for the whole store. Its secret is shown only here.

    With `agent`, the key acts as that agent alone. `ceiling` is the highest trust that it may give a record: by
    default the highest that the role allows and the caller has. `name` is a label for the list of keys.
    """
    highest: Trust = "verified" if ROLE_RANK[role] >= ROLE_RANK["admin"] else "standard"
    if ceiling and TRUST_RANK[ceiling] > TRUST_RANK[highest]:
        raise InvalidInput(f"A {role}'s ceiling is {highest!r} at most. Only an admin writes as {ceiling!r}.")
    id, secret = new_secret()
    key = NewKey(
        id=id,
        secret=secret,
        tenant=None if role == "operator" else call.caller.tenant,
        agent=agent,
        role=role,
        ceiling=ceiling or least_trust(highest, call.caller.ceiling),
        name=name,
        created_at=times.from_micros(call.now),
        created_by=call.caller.key,
    )

    def job(writer: Writer) -> None:
        _check_covers(call, writer, key)
        keys.add(writer.of(key.tenant or keys.OPERATORS), key, hashed(secret))
        _enter(call, writer, "admin.create_key", key)

    call.write(job)
    return key


@operation("admin", "admin")
def keys_(call: Call, *, include_revoked: bool = False) -> list[ApiKey]:
    """The tenant's keys, oldest first, without their secrets. An operator also sees the operators' keys."""
    found = keys.every(call.reader, with_operators=call.caller.is_at_least("operator"))
    return [key for key in found if include_revoked or key.revoked_at is None]


@operation("admin", "admin", audited=False)
def revoke_key(call: Call, id: Name) -> ApiKey:
    """Revoke a key, given its id or its secret. From then on no server accepts it. The keys that it made stay."""
    id = id.split("_")[1] if SECRET.fullmatch(id) else id

    def job(writer: Writer) -> ApiKey:
        if not (key := key_by_id(call, writer, id)):
            raise NotFound(f"The tenant {writer.tenant!r} has no key with that id. `keys` lists them.")
        _check_covers(call, writer, key)
        if key.revoked_at:
            return key
        keys.revoke(writer.of(key.tenant or keys.OPERATORS), id, call.now)
        _enter(call, writer, "admin.revoke_key", key)
        return key.model_copy(update={"revoked_at": times.from_micros(call.now)})

    return call.write(job, alone=True)


def first_operator_key(store: Store) -> str | None:
    """The secret of a new operator's key, if the store has never had one. Of servers that race, one gets it."""
    id, secret = new_secret()

    def job(writer: Writer) -> str | None:
        if keys.every(writer, with_operators=True):
            return None
        now = times.from_micros(writer.now)
        key = ApiKey(
            id=id, tenant=None, agent=None, role="operator", ceiling="verified", name="first", created_at=now
        )
        keys.add(writer, key, hashed(secret))
        return secret

    if keys.every(store.reader(keys.OPERATORS), with_operators=True):
        return None
    return store.write(keys.OPERATORS, "", job, alone=True)


def key_by_id(call: Call, reader: Reader, id: str) -> ApiKey | None:
    return keys.by_id(reader, id, with_operators=call.caller.is_at_least("operator"))


def _check_covers(call: Call, writer: Writer, key: ApiKey) -> None:
    """Refuse a key that is stronger than the caller's. It runs in the transaction, so a key being revoked makes no
    more.
    """
    caller, own = call.caller, None
    if caller.key:
        own = key_by_id(call, writer, caller.key)
        if own is None or own.revoked_at:
            raise Unauthenticated("This API key was revoked.")
    within_caller = caller.is_at_least(key.role) and TRUST_RANK[caller.ceiling] >= TRUST_RANK[key.ceiling]
    if not within_caller or (own and not own.covers(key)):
        bound = f", for the agent {own.agent!r} alone" if own and own.agent else ""
        raise Forbidden(
            f"That key is stronger than the caller, which has the role {caller.role!r} and the ceiling "
            f"{caller.ceiling!r}{bound}."
        )


def _enter(call: Call, writer: Writer, action: str, key: ApiKey) -> None:
    """Write the audit entry in the change's own transaction, so that no key exists that the audit does not know."""
    tenants.create(writer, call.now)
    detail = {"subject": key.id, "role": key.role}
    audit.append(writer, "admin", [Happening(call.now, call.caller.agent, action, detail)])
