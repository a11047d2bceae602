"""Commands for encryption at rest."""

from muninn.cli import Invocation, command, group, output

group("encryption", "Make a key, encrypt a store, or change its key.")


@command("encryption new-key", store=False)
def new_key(run: Invocation) -> None:
    """Print a new master key."""
    from muninn.config.master_keys import new_master_key

    run.show(new_master_key(), output.say)


@command("encryption enable")
def enable(run: Invocation) -> None:
    """Encrypt an existing store with the configured key."""
    scrubbed = run.memory().admin.encrypt()
    left = "" if scrubbed else " The database's write-ahead log may still hold plain text; see the manual."
    run.show({"scrubbed": scrubbed}, lambda _: output.say(f"The store is encrypted.{left}"))


@command("encryption rotate")
def rotate(run: Invocation) -> None:
    """Move the store from encryption.previous_key to encryption.key."""
    spaces = run.memory().admin.rotate_master_key()
    done = f"Moved the keys of {output.counted(spaces, 'space')}. The previous key can now be removed."
    run.show({"spaces": spaces}, lambda _: output.say(done))
