"""`memory.graph`: entities and their relations."""

from muninn.api.deferred import graph, graph_changes
from muninn.api.handle import Handle, Iterating, Method, Mode


class Graph(Handle[Mode]):
    upsert = Method(graph_changes.upsert)
    alias = Method(graph_changes.alias)
    unalias = Method(graph_changes.unalias)
    delete = Method(graph_changes.delete)
    get = Method(graph.get)
    neighbours = Method(graph.neighbours)
    recall = Method(graph.recall)
    entities = Iterating(graph.entities)
    relations = Iterating(graph.relations)
