"""Clients built from the shipped .proto files, as a user would build them."""

from functools import cache

import grpc


@cache
def rpc():
    """The messages and the stubs of the gRPC service."""
    return grpc.protos_and_services("muninn/serving/rpc/muninn.proto")


@cache
def walrus():
    return grpc.protos("muninn/serving/walrus/ext.proto")


class Client:
    """`client.Write(content="...")` sends a `WriteRequest` with the key."""

    def __init__(self, channel, key=None, header="x-api-key"):
        self._stub = rpc()[1].MemoryServiceStub(channel)
        self._metadata = [(header, key)] if key else []

    def __getattr__(self, name):
        messages = rpc()[0]
        method = messages.DESCRIPTOR.services_by_name["MemoryService"].methods_by_name[name]
        request = getattr(messages, method.input_type.name)
        return lambda **fields: getattr(self._stub, name)(
            request(**fields), metadata=self._metadata, timeout=60
        )


def channel_to(server, **options):
    return grpc.insecure_channel(server.grpc, [("grpc.enable_http_proxy", 0), *options.items()])
