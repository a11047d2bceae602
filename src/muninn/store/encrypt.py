"""Encrypting a store that was plain, and changing its master key. Each is one transaction."""

import os
from typing import Any, LiteralString, NamedTuple

from muninn.model.errors import Damaged
from muninn.store.database import Transaction, stored_root
from muninn.store.encoding import NO_SPACE, Codec
from muninn.store.keyring import Cipher, Keyring
from muninn.store.reader import Reader
from muninn.store.tables import lineage, log


class Table(NamedTuple):
    """Names the columns of a table that hold sealed values or digests."""

    name: LiteralString
    key: tuple[LiteralString, ...]
    """Its primary key, after `tenant`."""
    space: LiteralString = "space"
    sealed: tuple[tuple[LiteralString, LiteralString], ...] = ()
    """Columns, each with the SQL of its label."""
    digests: tuple[LiteralString, ...] = ()


TABLES = (
    Table("tenants", (), "0", (("secret", "'secret'"),)),
    Table("spaces", ("id",), "id", (("body", "'identifier'"),), ("name_digest",)),
    Table(
        "records",
        ("space", "seq"),
        sealed=(
            ("body", "'record ' || seq"),
            ("vector", "'vector ' || seq"),
            ("embedding", "'embedding ' || seq"),
        ),
        digests=("key_digest", "slot_digest", "channel_digest", "idempotency_digest"),
    ),
    Table("allowances", ("subject_digest",), "0", digests=("subject_digest",)),
    Table("checkpoints", ("space", "stretch"), sealed=(("body", "'checkpoint ' || stretch"),)),
    Table(
        "conversations",
        ("space", "id"),
        sealed=(("body", "'conversation ' || id"),),
        digests=("thread_digest", "opening_digest", "ending_digest"),
    ),
    Table(
        "working",
        ("space", "agent", "session_digest", "seq"),
        sealed=(("body", "'working ' || id"),),
        digests=("session_digest", "key_digest"),
    ),
    Table("import_marks", ("mark_digest",), "0", digests=("mark_digest",)),
    Table("profiles", ("space",), sealed=(("body", "'profile'"),)),
    Table("candidates", ("space", "other"), sealed=(("body", "'candidate ' || other"),)),
    Table("holds", ("id", "space"), sealed=(("body", "'hold ' || id"),)),
)

_PAGE = 1000
"""Rows are rewritten this many at a time, which bounds the memory that encryption takes."""


def encrypt(transaction: Transaction, keyring: Keyring) -> None:
    """Encrypt every sealed value and digest. It does nothing to a store that is encrypted already."""
    if wrapped := stored_root(transaction):
        keyring.admit(wrapped)
        return
    keyring.use_root(root := os.urandom(32))
    transaction.query("UPDATE muninn SET wrapped_key = :key", {"key": keyring.wrap(NO_SPACE, root)})
    for (tenant,) in transaction.query("SELECT tenant FROM tenants", {}):
        cipher = Cipher(keyring, transaction, tenant)
        reader = Reader(transaction, tenant, cipher)
        for (space,) in reader.query("SELECT id FROM spaces WHERE tenant = :tenant"):
            reader.query(
                "UPDATE spaces SET wrapped_key = :key, hash = :hash WHERE tenant = :tenant AND id = :space",
                space=space,
                key=cipher.new_key(space),
                hash=_chain_again(reader, Reader(transaction, tenant, Codec()), space),
            )
        for table in TABLES:
            _convert(reader, cipher, table)
        lineage.rekey(reader, cipher.keyed)


def rotate(transaction: Transaction, keyring: Keyring) -> int:
    """Wrap every key with the newest master key. Returns how many spaces there are."""

    def rewrapped(space: int, wrapped: bytes) -> bytes:
        return keyring.wrap(space, keyring.unwrap(space, wrapped))

    keyring.admit(root := stored_root(transaction))
    transaction.query("UPDATE muninn SET wrapped_key = :key", {"key": rewrapped(NO_SPACE, root or b"")})
    spaces = transaction.query("SELECT tenant, id, wrapped_key FROM spaces", {})
    transaction.run_many(
        "UPDATE spaces SET wrapped_key = :key WHERE tenant = :tenant AND id = :space",
        [{"tenant": tenant, "space": space, "key": rewrapped(space, key)} for tenant, space, key in spaces],
    )
    return len(spaces)


def _chain_again(reader: Reader, plain: Reader, space: int) -> bytes:
    """The head of the log as an HMAC chain. An entry that was altered is not made to look genuine."""
    seq, hash, old_hash = 0, b"", b""
    while entries := log.page(reader, space, seq, _PAGE):
        for entry in entries:
            if entry.hash != (old_hash := entry.chained(plain, old_hash)):
                raise Damaged(
                    f"Entry {entry.seq} of the log of space {space} was altered. Run `muninn check`."
                )
            seq, hash = entry.seq, entry.chained(reader, hash)
            statement = "UPDATE log SET hash = :hash WHERE tenant = :tenant AND space = :space AND seq = :seq"
            reader.query(statement, space=space, seq=seq, hash=hash)
    return hash


def _convert(reader: Reader, cipher: Cipher, table: Table) -> None:
    plain, sealed = Codec(), [column for column, _ in table.sealed]
    columns = [*table.digests, *sealed]
    row = " AND ".join(["tenant = :tenant", *(f"{column} = :old_{column}" for column in table.key)])
    wanted = [table.space, *columns, *(label for _, label in table.sealed)]
    read = f"SELECT {', '.join(wanted)} FROM {table.name} WHERE {row}"
    write = f"UPDATE {table.name} SET {', '.join(f'{column} = :{column}' for column in columns)} WHERE {row}"
    # All keys are read first, since a digest may be part of one.
    for _, *key in reader.query(
        f"SELECT {', '.join(['tenant', *table.key])} FROM {table.name} WHERE tenant = :tenant"
    ):
        place: dict[str, Any] = {f"old_{column}": value for column, value in zip(table.key, key, strict=True)}
        ((space, *found),) = reader.query(read, **place)
        values = dict(zip(columns, found, strict=False))
        for column in table.digests:
            values[column] = values[column] and cipher.keyed(values[column])
        for column, label in zip(sealed, found[len(columns) :], strict=True):
            values[column] = values[column] and cipher.seal(
                space, label, plain.unseal(space, label, values[column])
            )
        reader.query(write, **place, **values)
