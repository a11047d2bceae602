"""One tenant's view of the database."""

from typing import Any, LiteralString

from muninn.store.database import Queries
from muninn.store.encoding import Codec


class Reader:
    """Runs statements with `:tenant` bound, so that no caller chooses the tenant of a query."""

    def __init__(self, queries: Queries, tenant: str, codec: Codec) -> None:
        self._queries = queries
        self.tenant = tenant
        self.codec = codec

    def of(self, tenant: str) -> "Reader":
        """A reader of another tenant, in the same transaction.

        It keeps this codec, so use it only for rows without content.
        """
        return Reader(self._queries, tenant, self.codec)

    def query(self, statement: LiteralString, /, **parameters: Any) -> list[Any]:
        parameters["tenant"] = self.tenant
        return self._queries.query(statement, parameters)
