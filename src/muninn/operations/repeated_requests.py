"""Carrying out a request once, however often it is sent.

The transaction of a request's first write also claims the request, so of two attempts only one commits. The
reply is kept for the others. It is encrypted with a key made from the requester's secret, which the store does
not hold, so it is no readable copy of anything that is later forgotten.
"""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from hashlib import blake2b
from typing import Any, TypeVar, get_args, get_origin
from weakref import WeakValueDictionary

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pydantic import BaseModel

from muninn.model.access import Caller
from muninn.model.errors import Conflict, MuninnError, Unavailable
from muninn.operations.call import Call
from muninn.operations.runtime import Runtime
from muninn.store.hot.tier import RequestDigests
from muninn.store.tables import replies
from muninn.store.writer import Writer

T = TypeVar("T")

KEPT_FOR = timedelta(minutes=15)
_NONCE = 12
"""Bytes, as AES-GCM recommends."""
_UNFINISHED = b""
"""In place of a reply that is not known yet."""
_NOT_KEPT = b"?"
_LARGEST_KEPT = 1 << 26
"""Bytes. A larger reply would swell the store for the sake of a retry that seldom comes."""

_running: WeakValueDictionary[tuple[Runtime, str], threading.Semaphore] = WeakValueDictionary()
_starting = threading.Lock()


class Attempt:
    """One attempt at the request that `secret` names. Each attempt must have the same `content`.

    `returns` is the type of its result, and `serialise` turns that into the reply.
    """

    def __init__(
        self,
        runtime: Runtime,
        caller: Caller,
        secret: bytes,
        content: bytes,
        returns: Any,
        serialise: Callable[[Any], bytes],
    ) -> None:
        derived = blake2b(secret, person=b"muninn replies").digest()
        self._runtime = runtime
        self._caller = caller
        self._request = derived[:16].hex()
        self._cipher = AESGCM(derived[32:])
        self._content = blake2b(content).digest()
        self.once = RequestDigests(self._request, blake2b(self._content, key=derived[16:32]).hexdigest()[:32])
        """For what is written to an external hot tier, where no transaction can claim the request."""
        self._returns = returns
        self._serialise = serialise
        self._claimed = False
        self._kept: tuple[Any, bytes] | None = None

    def reply(self, work: Callable[[], Any]) -> bytes:
        """Return an earlier attempt's reply, or else that of `work`, which must write only through `call`."""
        # A slow request that its client gave up on is waited for, and not slowed further by a second run.
        with _starting:
            turn = _running.setdefault((self._runtime, self._request), threading.Semaphore())
        with turn:
            return self._reply(work)

    def _reply(self, work: Callable[[], Any]) -> bytes:
        if earlier := self._earlier():
            return earlier
        try:
            result = work()
        except MuninnError:
            # An attempt that got there first may be the very cause, as when it has forgotten the record.
            if not self._claimed and (earlier := self._earlier()):
                return earlier
            raise
        if not self._claimed:
            return self._earlier() or self._serialise(result)
        if self._kept and self._kept[0] == result:
            return self._kept[1]
        reply = self._serialise(result)
        locked = self._lock(reply)
        with suppress(Unavailable):  # the work is done, and its caller should hear so
            self._runtime.store.write(
                self._caller.tenant, "", lambda writer: replies.replace(writer, self._request, locked)
            )
        return reply

    def call(self, caller: Caller) -> Call:
        return _Claiming(self._runtime, caller, self)

    def write(self, write: Callable[[Callable[[Writer], T]], T], job: Callable[[Writer], T]) -> T:
        def claiming(writer: Writer) -> T:
            outcome = job(writer)
            result = _as_result(outcome, self._returns)
            self._kept = None if result is None else (result, self._serialise(result))
            locked = self._lock(self._kept[1] if self._kept else _UNFINISHED)
            if not replies.claim(
                writer, self._request, locked, writer.now + KEPT_FOR // timedelta.resolution
            ):
                raise _unfinished()
            return outcome

        outcome = write(job if self._claimed else claiming)
        self._claimed = True
        return outcome

    def _lock(self, reply: bytes) -> bytes:
        nonce, kept = os.urandom(_NONCE), reply if len(reply) <= _LARGEST_KEPT else _NOT_KEPT
        return nonce + self._cipher.encrypt(nonce, kept, self._content)

    def _earlier(self) -> bytes | None:
        if (found := replies.find(self._runtime.store.reader(self._caller.tenant), self._request)) is None:
            return None
        try:
            reply = self._cipher.decrypt(found.locked[:_NONCE], found.locked[_NONCE:], self._content)
        except InvalidTag:
            raise Conflict("This Idempotency-Key was used for another request. Give each its own.") from None
        if reply == _UNFINISHED:
            raise _unfinished()
        is_stale = found.erased_since and not getattr(self._returns, "quotes_nothing", False)
        if is_stale or reply == _NOT_KEPT:
            cause = "something has been erased since" if is_stale else "it was too large to keep"
            raise Conflict(
                f"This request was carried out, and is not repeated. Its reply is withheld, because {cause}. "
                "Read the memory to see the outcome."
            )
        return reply


class _Claiming(Call):
    def __init__(self, runtime: Runtime, caller: Caller, attempt: Attempt) -> None:
        super().__init__(runtime, caller)
        self._attempt = attempt
        self.once = attempt.once

    def write(self, job: Callable[[Writer], T], *, alone: bool = False) -> T:
        return self._attempt.write(lambda each: Call.write(self, each, alone=alone), job)


def _as_result(outcome: Any, returns: Any) -> Any:
    """The request's result, if a transaction's outcome is it or is a batch of it alone. That saves a commit."""
    many = get_origin(returns) is list
    kind = get_args(returns)[0] if many else returns
    items = outcome if isinstance(outcome, list) else [outcome]
    if not (items and all(isinstance(item, BaseModel) and type(item) is kind for item in items)):
        return None
    return items if many else items[0] if len(items) == 1 else None


def _unfinished() -> Unavailable:
    return Unavailable(
        "An earlier attempt at this request has written, and is still running or was cut short. It is not "
        "repeated. Ask again, or read the memory to see the outcome."
    )


def delete_expired_replies(call: Call) -> int:
    if due := replies.expired(call.reader, call.now):
        call.write(lambda writer: replies.delete(writer, due))
    return len(due)
