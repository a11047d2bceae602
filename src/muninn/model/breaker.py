"""A circuit breaker, so that a service that is down costs its callers no waiting.

Every optional service has one: a remote embedder, reranker or LLM, Redis and Qdrant.
"""

import os
import threading
import time
from collections.abc import Callable


class CircuitBreaker:
    """Opens after `failures` failures in a row. The service is then tried once each `cooldown` until it works.

    By default the trial is a caller's own call. With `probe`, no caller ever waits for a trial: a thread calls
    `probe` instead, which must report to `succeeded` when the service answers.

    It takes no lock, so a fork cannot leave it stuck. At worst, a race lets one more call through.
    """

    def __init__(
        self,
        failures: int,
        cooldown: float,
        clock: Callable[[], float] = time.monotonic,
        *,
        probe: Callable[[], None] | None = None,
    ) -> None:
        self.cause = ""
        """Why the last call failed, as the end of a sentence that starts with the service's name."""
        self._threshold = failures
        self._cooldown = cooldown
        self._clock = clock
        self._probe = probe
        self._failures = 0
        self._next_trial = 0.0
        self._probing_process: int | None = None
        self._stopped = threading.Event()

    @property
    def is_open(self) -> bool:
        return self._failures >= self._threshold

    def allows(self) -> bool:
        """Whether to make a call now. Report how it went to `succeeded` or `failed`."""
        if not self.is_open:
            return True
        if self._probe:
            # The probing thread does not survive a fork, so a child finds out for itself.
            return self._probing_process != os.getpid()
        now = self._clock()
        if now < self._next_trial:
            return False
        self._next_trial = now + self._cooldown
        return True

    def succeeded(self) -> bool:
        """Note that the service answered. Returns whether that ends an outage."""
        was_open, self._failures, self._probing_process = self.is_open, 0, None
        return was_open

    def failed(self, cause: str = "") -> bool:
        """Note a failure. Returns whether an outage begins with it."""
        was_open = self.is_open
        self.cause, self._next_trial = cause, self._clock() + self._cooldown
        self._failures += 1
        if self._probe and self.is_open and self._probing_process != os.getpid():
            self._probing_process = os.getpid()
            threading.Thread(target=self._keep_probing, name="muninn-probe", daemon=True).start()
        return self.is_open and not was_open

    def stop_probing(self) -> None:
        self._stopped.set()

    def _keep_probing(self) -> None:
        while self._probe and self.is_open and not self._stopped.wait(self._cooldown):
            self._probe()
