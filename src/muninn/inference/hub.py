"""Models from the Hugging Face hub, in its usual cache. One that is on disk costs no import or call."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from urllib.parse import quote

from muninn.model.errors import InvalidInput, Unavailable

_PROBE_SECONDS = 15
"""How long the hub may take to answer before the machine counts as offline."""


def fetch(
    repo: str,
    revision: str,
    required: Sequence[str],
    optional: Sequence[str] = (),
    *,
    setting: str = "embedding.model",
) -> Path:
    """The folder of a model, downloaded if need be.

    It has the files named in `required`, and those of the model's that match the patterns in `optional`. A
    branch stays at the commit that was first downloaded. Errors point to `setting`.
    """
    home = cache_folder() / f"models--{repo.replace('/', '--')}"
    # Another program may have cached part of the model, so only a receipt proves that no optional file is
    # missing. It also holds the commit.
    receipt = home / ".muninn" / quote(f"{revision}:{','.join(required)}", safe="")
    with suppress(OSError):
        folder = home / "snapshots" / (receipt.read_text() if optional else revision)
        if folder.is_dir() and all((folder / name).is_file() for name in required):
            return folder
    folder = _download(repo, revision, [*required, *optional], setting)
    if missing := [name for name in required if not (folder / name).is_file()]:
        raise InvalidInput(f"The model {repo} has no {missing[0]}. Check {setting} and the name of its file.")
    if optional:
        with suppress(OSError):  # A read-only cache still works.
            receipt.parent.mkdir(exist_ok=True)
            draft = receipt.with_name(f"{receipt.name}.{os.getpid()}")
            draft.write_text(folder.name)
            draft.replace(receipt)
    return folder


def cache_folder() -> Path:
    """Where huggingface_hub keeps models. Importing it to ask takes as long as loading a model."""
    get = os.environ.get
    home = get("HF_HOME") or f"{get('XDG_CACHE_HOME') or '~/.cache'}/huggingface"
    cache = get("HF_HUB_CACHE") or get("HUGGINGFACE_HUB_CACHE") or f"{home}/hub"
    return Path(os.path.expandvars(cache)).expanduser()


def _download(repo: str, revision: str, patterns: list[str], setting: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import httpx2
    from huggingface_hub import errors, model_info, snapshot_download

    snapshot = partial(
        snapshot_download, repo, revision=revision, allow_patterns=patterns, cache_dir=cache_folder()
    )
    try:
        try:
            # A download retries for half a minute before it admits to being offline. This does not.
            model_info(repo, revision=revision, timeout=_PROBE_SECONDS)
        except (httpx2.TransportError, errors.OfflineModeIsEnabled):
            return Path(str(snapshot(local_files_only=True)))
        print(f"Downloading the model {repo} to {cache_folder()}. This happens once.", file=sys.stderr)
        return Path(str(snapshot()))
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError, errors.HFValidationError):
        raise InvalidInput(
            f"The hub has no model {repo!r} at revision {revision!r}. Check {setting}, or set HF_TOKEN "
            "if the model is private. The path of a local folder starts with ./ or /."
        ) from None
    except (OSError, httpx2.HTTPError) as error:
        cause = getattr(error, "strerror", None) or "the hub could not be reached"
        raise Unavailable(
            f"The model {repo} is not on this machine, and the download failed: {cause}. Connect to the "
            f"internet once, or copy the model's folder here and set {setting} "
            f"(MUNINN_{setting.upper().replace('.', '_')}) to its path."
        ) from None
