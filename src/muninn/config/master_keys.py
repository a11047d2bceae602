"""The master keys that the settings name."""

import base64
import re
import secrets
import shlex
import subprocess
import sys
from contextlib import suppress

from muninn.model.errors import InvalidInput, Unavailable
from muninn.model.settings import EncryptionSettings

_KEY_BYTES = 32
_COMMAND_TIMEOUT = 60
"""Seconds. It leaves time for a key service to answer, or for a person to unlock a keychain."""
_DRIVE = re.compile(r"\b[A-Za-z]:\\")


def new_master_key() -> str:
    return base64.b64encode(secrets.token_bytes(_KEY_BYTES)).decode()


def master_keys(settings: EncryptionSettings) -> list[bytes]:
    """The key, and then the previous one if there is one. Empty when encryption is off."""
    keys = [_decoded("key_command", _run(settings.key_command))] if settings.key_command else []
    for name, secret in (("key", settings.key), ("previous_key", settings.previous_key)):
        if secret is not None:
            keys.append(_decoded(name, secret.get_secret_value().encode(errors="replace")))
    return keys


def _decoded(setting: str, text: bytes) -> bytes:
    text = text.strip()
    with suppress(ValueError):
        key = (
            bytes.fromhex(text.decode())
            if len(text) == 2 * _KEY_BYTES
            else base64.b64decode(text, b"-_", True)
        )
        if len(key) == _KEY_BYTES:
            return key
    raise InvalidInput(
        f"encryption.{setting} must give {_KEY_BYTES} random bytes, in base64 or hex. "
        "Make a key with `muninn encryption new-key`."
    )


def _words(command: str) -> list[str]:
    """As a shell splits them. On Windows, or beside a path on one of its drives, a backslash is only itself."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if sys.platform == "win32" or _DRIVE.search(command):
        lexer.escape = ""
    return list(lexer)


def _run(command: str) -> bytes:
    """Run the key command. Its error output goes to ours, and its standard output is never put in a message."""
    try:
        return subprocess.run(
            _words(command),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            timeout=_COMMAND_TIMEOUT,
            check=True,
        ).stdout
    except subprocess.CalledProcessError as error:
        raise Unavailable(f"encryption.key_command failed, with exit status {error.returncode}.") from None
    except subprocess.TimeoutExpired:
        raise Unavailable(f"encryption.key_command gave no key in {_COMMAND_TIMEOUT} s.") from None
    except (OSError, ValueError, IndexError) as error:
        raise InvalidInput(f"Cannot run encryption.key_command: {error}.") from None
