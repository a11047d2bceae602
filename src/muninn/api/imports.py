"""`memory._imports`: the operations that `muninn.importers` writes through."""

from muninn.api.deferred import loading, loading_documents, loading_graph
from muninn.api.handle import Handle, Method, Mode


class Imports(Handle[Mode]):
    fingerprints = Method(loading.fingerprints)
    records = Method(loading.records)
    documents = Method(loading_documents.documents)
    graph = Method(loading_graph.graph)
