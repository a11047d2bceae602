"""Listings that span the shards."""

from support import sql, vector


def test_the_tenants_of_every_shard_are_listed(node, urls):
    memory, names = node(urls), [f"tenant-{n:02}" for n in range(20)]
    for name in names:
        memory.tenant(name).remember("A note", vector=vector(0))
    assert all(sql(url, "SELECT tenant FROM records") for url in urls)
    assert memory.admin.tenants() == names
