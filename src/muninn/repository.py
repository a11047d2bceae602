"""Finding the project that a folder belongs to.

A coding agent's hooks call this before each prompt. So it runs no `git`, needs only the standard library, and once a
repository is known it imports nothing but `os`.
"""

# Paths are strings here, since `pathlib` takes longer to import than a look-up takes.

import os
from collections import namedtuple

NOTE = "muninn-project"
"""The file, among a repository's own, that holds the name of its project."""
PROJECT_VARIABLE = "MUNINN_PROJECT"

_OTHER_SYSTEMS = (".jj", ".hg")
_LONGEST_NAME = 200
_LONGEST_FILE = 1 << 20
_MOST_HOPS = 8

Found = namedtuple("Found", ("name", "root"))  # `typing` would take longer to import than all the rest
"""The name of a project, and the top folder of the work tree."""


def find_project(folder: str | os.PathLike[str], *, pin: bool = True) -> Found | None:
    """The project of the repository that holds `folder`, or None if there is none. It never raises.

    A project is named after the repository's remote, else after its folder, with a suffix that tells it from
    others. With `pin`, that name is written into the repository, so that no move or later remote changes it.
    """
    root, home = _repository_of(folder) or (None, None)
    if chosen := _cleaned(os.environ.get(PROJECT_VARIABLE, "")):
        return Found(chosen, root or os.fspath(folder))
    if home is None:
        return None
    if not (name := _noted(home)):
        name = _first_name(home, _MOST_HOPS)
        if pin:
            try:  # noqa: SIM105 - `contextlib` is slow to import
                _write_note(home, name)
            except OSError:
                pass  # A repository that cannot be written to gets the same name each time.
    return Found(name, root)


def assign_project(folder: str | os.PathLike[str], name: str) -> Found | None:
    """Make `name` the project of the repository that holds `folder`, if any does. Raises `OSError`."""
    if (found := _repository_of(folder)) is None:
        return None
    _write_note(found[1], name)
    return Found(name, found[0])


def name_of_remote(url: str) -> str | None:
    """As "github.com/acme/shop", without scheme, user, password or port. None for a path on this machine."""
    scheme, has_scheme, rest = url.strip().partition("://")
    if has_scheme:
        host, _, path = rest.rpartition("@")[2].partition("/")
        host = host.rpartition(":")[0] if host.rpartition(":")[2].isdigit() else host
    else:  # as in git@github.com:acme/shop.git, where one letter is a drive and no host
        host, colon, path = scheme.partition(":")
        host = host.rpartition("@")[2] if colon and len(host) > 1 and not {"/", "\\"} & {*host} else ""
    if not host or scheme == "file":
        return None
    path = path.partition("?")[0].strip("/").removesuffix(".git").rstrip("/")
    return _cleaned(f"{host}/{path}".lower())


def _repository_of(folder: str | os.PathLike[str]) -> tuple[str, str] | None:
    """The top of the work tree, and the folder of the files that all of the repository's worktrees share."""
    try:
        root = os.path.realpath(folder)
        # A repository of dotfiles must not make one project of all that the user has.
        users_own = os.path.realpath(os.path.expanduser("~"))
        while root != users_own:
            if home := _home_in(root):
                return root, home
            if root == (root := os.path.dirname(root)):
                break
    except (OSError, ValueError):
        pass
    return None


def _home_in(root: str) -> str | None:
    own = os.path.join(root, ".git")
    if (pointer := _read(own)).startswith("gitdir:"):  # of a worktree or a submodule
        own = os.path.join(root, pointer.removeprefix("gitdir:").strip())
    if os.path.isfile(os.path.join(own, "HEAD")):
        return os.path.realpath(os.path.join(own, _read(os.path.join(own, "commondir")).strip()))
    return next(filter(os.path.isdir, (os.path.join(root, name) for name in _OTHER_SYSTEMS)), None)


def _first_name(home: str, hops: int) -> str:
    """Every process that meets a repository for the first time arrives at the same name."""
    url = _remote_in(_read(os.path.join(home, "config")))
    if name := name_of_remote(url):
        return name
    root, folder = os.path.split(home)
    if url and hops:  # A clone of a repository on this machine is in that one's project.
        path = os.path.join(root, os.path.expanduser(url.removeprefix("file://")))
        is_bare = os.path.isfile(os.path.join(path, "HEAD"))
        if origin := os.path.realpath(path) if is_bare else _home_in(path):
            return _noted(origin) or _first_name(origin, hops - 1)
    label = os.path.basename(root) if folder.startswith(".") else folder.removesuffix(".git")
    return f"{_cleaned(label) or 'project'}-{_fingerprint(home)}"


def _remote_in(config: str) -> str:
    """The URL of "origin", else of the first remote."""
    urls: dict[str, str] = {}
    section = ""
    for line in map(str.strip, config.splitlines()):
        if line.startswith("["):
            section, _, line = line[1:].partition("]")
        kind, _, remote = section.partition(" ")
        key, _, value = line.partition("=")
        if (kind.lower(), key.strip().lower()) == ("remote", "url"):
            value = value.strip()
            value = (
                value.split('"')[1] if value.startswith('"') else value.partition("#")[0].partition(";")[0]
            )
            urls.setdefault(remote.strip('" '), value.strip().replace("\\\\", "\\"))
    return urls.get("origin") or next(iter(urls.values()), "")


def _fingerprint(home: str) -> str:
    """A folder keeps its inode when it is moved. Inodes are used again, so the time of `git init` counts too."""
    from hashlib import sha256

    marks = []
    for path, field in ((home, "st_ino"), (os.path.join(home, "description"), "st_mtime_ns")):
        try:
            marks.append(getattr(os.stat(path), field))
        except OSError:
            marks.append(home)
    return sha256(ascii(marks).encode()).hexdigest()[:8]


def _noted(home: str) -> str:
    return _cleaned(_read(os.path.join(home, NOTE)).strip().partition("\n")[0])


def _write_note(home: str, name: str) -> None:
    """No reader sees half of it."""
    draft = os.path.join(home, f"{NOTE}.{os.urandom(6).hex()}")
    try:
        with open(draft, "x", encoding="utf-8") as file:
            file.write(f"{name}\n")
        os.replace(draft, os.path.join(home, NOTE))
    finally:
        if os.path.exists(draft):
            os.remove(draft)


def _read(path: str) -> str:
    """Empty for what is no readable file."""
    try:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(_LONGEST_FILE).decode(errors="surrogateescape").removeprefix("\ufeff")
    except OSError:
        pass
    return ""


def _cleaned(name: str) -> str:
    """What the store takes as a name."""
    return "".join(filter(str.isprintable, name)).strip()[-_LONGEST_NAME:]
