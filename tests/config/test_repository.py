import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import python

from muninn.repository import NOTE, assign_project, find_project, name_of_remote


def git(folder, *arguments):
    identity = ["-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "protocol.file.allow=always"]
    alone = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    subprocess.run(
        ["git", *identity, *map(str, arguments)], cwd=folder, env=alone, check=True, capture_output=True
    )


def repository(folder, remote=None):
    folder.mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "First")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def name(folder, **options):
    return find_project(folder, **options).name


@pytest.mark.parametrize(
    "url",
    [
        "https://github.com/acme/shop",
        "https://GitHub.com/Acme/Shop.git/",
        "https://ana:p@ss/word@github.com:443/acme/shop.git",
        "git@github.com:acme/shop.git",
        "github.com:/acme/shop",
        "ssh://git@github.com:22/acme/shop.git",
    ],
)
def test_every_spelling_of_a_remote_gives_one_name_with_no_password(url):
    assert name_of_remote(url) == "github.com/acme/shop"


@pytest.mark.parametrize("url", ["", "/srv/shop.git", "../a:b", "C:\\code\\shop", "file:///srv/shop"])
def test_a_path_is_no_remote(url):
    assert name_of_remote(url) is None


@pytest.mark.parametrize("remote", [None, "git@example.com:acme/shop.git"])
def test_subfolders_worktrees_links_clones_and_a_move_are_one_project(tmp_path, remote):
    shop = repository(tmp_path / "my shöp", remote)
    (deep := shop / "src" / "cart").mkdir(parents=True)
    git(shop, "worktree", "add", tmp_path / "feature")
    git(tmp_path, "clone", shop, "clone")
    git(tmp_path, "clone", "--bare", shop, "bare.git")
    git(tmp_path, "clone", "bare.git", "of-bare")
    (tmp_path / "link").symlink_to(deep)
    places = ("clone", "feature", "link", "of-bare", deep, shop / "deleted" / "since")
    (only,) = {name(tmp_path / each) for each in places}
    assert only.startswith("example.com/acme/shop" if remote else "my shöp-")
    assert find_project(deep) == (only, str(shop))
    assert find_project(tmp_path / "feature").root == str(tmp_path / "feature")
    shutil.copytree(shop, tmp_path / "on another disk")
    shop.rename(tmp_path / "moved")
    assert name(tmp_path / "moved") == name(tmp_path / "on another disk") == only


def test_repositories_with_one_folder_name_are_different_projects(tmp_path):
    remotes = (None, None, "https://example.com/ana/app", "https://example.com/bob/app")
    folders = [repository(tmp_path / str(number) / "app", each) for number, each in enumerate(remotes)]
    names = set(map(name, folders))
    shutil.rmtree(folders[0])
    names.add(name(repository(folders[0])))
    git(folders[1], "submodule", "add", folders[2], "app")
    assert len(names) == 5
    assert name(folders[1] / "app") == "example.com/ana/app"


def test_a_later_remote_keeps_the_project(tmp_path):
    before = name(shop := repository(tmp_path / "shop"))
    git(shop, "remote", "add", "origin", "https://example.com/acme/shop")
    assert name(shop) == before


def test_origin_comes_before_other_remotes(tmp_path):
    shop = repository(tmp_path / "shop")
    git(shop, "remote", "add", "upstream", "https://example.com/acme/shop")
    assert name(shop, pin=False) == "example.com/acme/shop"
    git(shop, "remote", "add", "origin", "https://example.com/ana/shop#1")
    assert name(shop, pin=False) == "example.com/ana/shop#1"
    assert not (shop / ".git" / NOTE).exists()


def test_sessions_that_start_together_agree(tmp_path):
    shop = repository(tmp_path / "shop")
    with ThreadPoolExecutor(10) as pool:
        assert len(set(pool.map(name, [shop] * 50))) == 1
    assert [path.name for path in (shop / ".git").glob(f"{NOTE}*")] == [NOTE]


def test_a_repository_that_takes_no_note_keeps_its_name(tmp_path):
    shop = repository(tmp_path / "shop")
    (shop / ".git" / NOTE).mkdir()
    assert name(shop) == name(shop)
    assert [path.name for path in (shop / ".git").glob(f"{NOTE}*")] == [NOTE]


def test_the_user_may_choose_the_project(tmp_path, monkeypatch):
    shop = repository(tmp_path / "shop")
    assert assign_project(tmp_path, "none") is None
    assert assign_project(shop, "store") == find_project(shop) == ("store", str(shop))
    (shop / ".git" / NOTE).write_bytes("\ufeffby hand\r\n".encode())
    assert name(shop) == "by hand"
    monkeypatch.setenv("MUNINN_PROJECT", "chosen")
    assert name(shop) == name(tmp_path) == "chosen"


def test_no_project_is_found_outside_a_repository_or_in_one_of_dotfiles(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(home := repository(tmp_path / "home")))
    (tmp_path / "empty" / ".git").mkdir(parents=True)
    (tmp_path / ".git").write_bytes(b"gitdir: \0\xff")
    for folder in (home, home / "Documents", tmp_path / "empty", "/", "a\0b"):
        assert find_project(folder) is None
    assert name(repository(home / "shop")).startswith("shop-")


def test_a_known_repository_costs_no_import(tmp_path):
    name(shop := repository(tmp_path / "shop"))
    script = f"""
import muninn, sys
before = set(sys.modules)
from muninn.repository import find_project
print(find_project({str(shop)!r}).root, set(sys.modules) - before)
"""
    assert python(script) == f"{shop} {{'muninn.repository'}}\n"
