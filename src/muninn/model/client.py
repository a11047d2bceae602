"""How a `Memory` reaches a server."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from muninn.model.section import Seconds, Section


class ClientSettings(Section):
    timeout: Seconds = 120
    """The seconds that one attempt waits for its reply."""
    retries: Annotated[int, Field(ge=0, le=10)] = 4
    """Further attempts after a lost connection or `Unavailable`, with growing pauses. `RateLimited` is raised at
    once."""
    allow_plain_http: bool = False
    """Without it, `http://` is refused for any host but `localhost` and loopback addresses."""
    ca_file: Path | None = None
    """The certificates to trust, in place of the system's."""
