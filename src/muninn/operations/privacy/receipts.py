"""Signing and verifying receipts of erasure.

A tenant's signing key derives from its secret, so every backup of the tenant can verify later receipts. A purge
destroys it, and the receipts that stay vouch for its public half.
"""

import hmac
from functools import partial
from typing import TYPE_CHECKING, Any

from pydantic import ValidationError

from muninn.model.errors import NotFound
from muninn.model.inputs import Name
from muninn.model.receipts import Receipt
from muninn.model.records import new_id
from muninn.model.results import Page
from muninn.model.times import from_micros
from muninn.operations.call import Call
from muninn.operations.declaration import operation
from muninn.operations.paging import PAGE
from muninn.store.reader import Reader
from muninn.store.tables import audit, receipts, tenants
from muninn.store.writer import Writer

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey


def issue(writer: Writer, **erased: Any) -> tuple[Receipt, Receipt]:
    """Store a pending receipt, and enter it in the audit. Returns it, and what it becomes once scrubbed."""
    key = _key(writer)
    unsigned = partial(
        Receipt,
        id=new_id(writer.now),
        tenant=writer.tenant,
        at=from_micros(writer.now),
        actor=writer.actor,
        key=writer.key,
        public_key=_public(key),
        **erased,
    )
    pending, scrubbed = (
        each.model_copy(update={"signature": key.sign(each.signed_part()).hex()})
        for each in (unsigned(status="pending"), unsigned(status="scrubbed"))
    )
    receipts.add(writer, pending, scrubbed)
    detail = {"receipt": pending.id, "ids": [pending.record] if pending.record else []}
    detail |= pending.model_dump(mode="json", include={"spaces", "people", "reason", "deleted"})
    audit.enter(writer, "erasure", f"erase.{pending.kind}", detail)
    return pending, scrubbed


@operation("admin", "admin", audited=False)
def receipts_(call: Call, cursor: Name | None) -> Page[Receipt]:
    """The receipts of the tenant's erasures as they stand now, oldest first. They stay after a purge."""
    found = receipts.after(call.reader, cursor or "", PAGE)
    return Page(found, found[-1].id if len(found) == PAGE else None)


@operation("operator", "admin", audited=False)
def all_receipts(call: Call, cursor: str | None) -> Page[Receipt]:
    """The receipts of every tenant, purged ones too, for `replay_erasures`."""
    id, _, tenant = (cursor or "").partition(" ")
    found = receipts.of_all_tenants(call.runtime.store.database, tenant, id, PAGE)
    return Page(found, f"{found[-1].id} {found[-1].tenant}" if len(found) == PAGE else None)


@operation("admin", "admin", audited=False)
def receipt_key(call: Call) -> str:
    """The public key of the tenant's receipts. Publish it, and they can be verified without the store."""
    return _public(_key(call.reader))


@operation("admin", "admin", audited=False)
def verify_receipt(call: Call, receipt: dict[str, Any] | Receipt) -> bool:
    """Whether this tenant issued the receipt, exactly as it is."""
    try:
        given = Receipt.model_validate(receipt)
    except ValidationError:
        return False
    return (
        given.tenant == call.caller.tenant
        and is_intact(given)
        and is_vouched_for(call.reader, given.public_key)
    )


def is_intact(receipt: Receipt) -> bool:
    """Whether it is as the key that it names signed it."""
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(receipt.public_key))
        key.verify(bytes.fromhex(receipt.signature), receipt.signed_part())
    except (InvalidSignature, ValueError):
        return False
    return True


def is_own_key(reader: Reader, public_key: str) -> bool:
    return tenants.exists(reader) and _public(_key(reader)) == public_key


def is_vouched_for(reader: Reader, public_key: str) -> bool:
    """Whether the key is the tenant's, or was before a purge."""
    return receipts.has_key(reader, public_key) or is_own_key(reader, public_key)


def _key(reader: Reader) -> "Ed25519PrivateKey":
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    if (secret := tenants.secret(reader)) is None:
        raise NotFound(f"The tenant {reader.tenant!r} holds nothing.")
    return Ed25519PrivateKey.from_private_bytes(hmac.digest(secret, b"receipts", "sha256"))


def _public(key: "Ed25519PrivateKey") -> str:
    return key.public_key().public_bytes_raw().hex()
