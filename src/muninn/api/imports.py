"""`memory._imports`: the operations that `muninn.importers` writes through."""

from muninn.api.deferred import foreign_documents, foreign_graph, foreign_records
from muninn.api.handle import Handle, Method, Mode


class Imports(Handle[Mode]):
    fingerprints = Method(foreign_records.fingerprints)
    records = Method(foreign_records.records)
    documents = Method(foreign_documents.documents)
    graph = Method(foreign_graph.graph)
