"""Receipts of erasure."""

from collections.abc import Collection

from muninn.model.receipts import Receipt
from muninn.store.database import EVERY_TENANT, Queries
from muninn.store.reader import Reader


def add(reader: Reader, pending: Receipt, scrubbed: Receipt) -> None:
    reader.query(
        """
        INSERT INTO receipts (tenant, id, public_key, receipt, once_scrubbed)
        VALUES (:tenant, :id, :public_key, :pending, :scrubbed)
        """,
        id=pending.id,
        public_key=pending.public_key,
        pending=pending.model_dump_json(),
        scrubbed=scrubbed.model_dump_json(),
    )


def keep(reader: Reader, receipt: Receipt) -> None:
    """Store a receipt that was issued before a restore. Its status is about other files, so it stays as it is."""
    reader.query(
        "INSERT INTO receipts (tenant, id, public_key, receipt) VALUES (:tenant, :id, :public_key, :receipt)",
        id=receipt.id,
        public_key=receipt.public_key,
        receipt=receipt.model_dump_json(),
    )


def has(reader: Reader, id: str) -> bool:
    return bool(reader.query("SELECT 1 FROM receipts WHERE tenant = :tenant AND id = :id", id=id))


def of_all_tenants(queries: Queries, tenant: str, id: str, limit: int) -> list[Receipt]:
    """The receipts after this one, by tenant and then by age."""
    statement = (
        "SELECT receipt FROM receipts WHERE (tenant, id) > (:after, :id) ORDER BY tenant, id LIMIT :limit"
    )
    found = queries.query(EVERY_TENANT + statement, {"after": tenant, "id": id, "limit": limit})
    return [Receipt.model_validate_json(receipt) for (receipt,) in found]


def after(reader: Reader, id: str, limit: int) -> list[Receipt]:
    statement = "SELECT receipt FROM receipts WHERE tenant = :tenant AND id > :id ORDER BY id LIMIT :limit"
    return [Receipt.model_validate_json(found) for (found,) in reader.query(statement, id=id, limit=limit)]


def has_key(reader: Reader, public_key: str) -> bool:
    statement = "SELECT 1 FROM receipts WHERE tenant = :tenant AND public_key = :key LIMIT 1"
    return bool(reader.query(statement, key=public_key))


def pending(queries: Queries, limit: int = 1) -> dict[str, list[str]]:
    """The ids of up to `limit` pending receipts, by tenant."""
    statement = EVERY_TENANT + "SELECT tenant, id FROM receipts WHERE once_scrubbed IS NOT NULL LIMIT :limit"
    ids: dict[str, list[str]] = {}
    for tenant, id in queries.query(statement, {"limit": limit}):
        ids.setdefault(tenant, []).append(id)
    return ids


def mark_scrubbed(reader: Reader, ids: Collection[str]) -> None:
    reader.query(
        """
        UPDATE receipts SET receipt = once_scrubbed, once_scrubbed = NULL
        WHERE tenant = :tenant AND id IN :ids AND once_scrubbed IS NOT NULL
        """,
        ids=ids,
    )
