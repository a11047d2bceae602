"""A tenant with some of everything, and what its users can see of it."""

from support import vector


def populate(memory):
    memory.remember("I live in Berlin", at="2022-05-01", vector=vector(1))
    memory.remember("I moved to Lisbon", at="2025-06-10", vector=vector(2))
    claim = memory.remember("Acme is bankrupt", source="https://example.com/post", vector=vector(3))
    memory.remember("Drop Acme", derived_from=[claim.id], vector=vector(4))
    memory.admin.retract(source="https://example.com/post")
    ground = memory.remember("A ground", vector=vector(5))
    memory.remember("A conclusion", derived_from=[ground.id], key="end", vector=vector(6))
    memory.forget(ground.id)
    asha = memory.person("asha")
    asha.link(email="asha@example.com")
    asha.remember("I want a refund", vector=vector(7))
    memory.person("gone").remember("Erase me", vector=vector(8))
    return memory.person("gone").erase()


def seen(memory):
    return (
        list(memory.records()),
        list(memory.facts()),
        list(memory.person(email="asha@example.com").records()),
        list(memory.admin.retractions()),
        list(memory.admin.receipts()),
        memory.admin.receipt_key(),
        [key for key in memory.admin.keys(include_revoked=True) if key.tenant],
    )
