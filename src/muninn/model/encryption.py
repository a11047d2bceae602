"""Where the master key comes from."""

from typing import Self

from pydantic import Field, SecretStr, model_validator

from muninn.model.section import Name, Section


class EncryptionSettings(Section):
    key: SecretStr | None = Field(default=None, repr=False)
    """The master key: 32 random bytes, in base64 or hex."""
    key_command: Name | None = None
    """A program that prints the key, such as `vault kv get -field=key secret/muninn`. It runs once at opening, with
    no shell, for 60 s at most."""
    previous_key: SecretStr | None = Field(default=None, repr=False)
    """The key that is being rotated out."""

    @model_validator(mode="after")
    def _one_key(self) -> Self:
        if self.key is not None and self.key_command:
            raise ValueError("set key or key_command, not both")
        if self.previous_key is not None and self.key is None and not self.key_command:
            raise ValueError("previous_key needs key or key_command, which gives the new one")
        return self
