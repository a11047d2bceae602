"""Random histories in which every write has a word of its own. No file may keep the word of an erased one."""

import itertools
import os
import shutil
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)
from support import OWN_VECTORS, files_of, words_in_files
from support.postgres import find_binaries

from muninn import Memory, MuninnError
from muninn.api.copying import copy
from muninn.config import load_settings
from muninn.operations.exchange.backups import back_up, restore
from muninn.operations.privacy.at_rest import scrub_store

SETTINGS = load_settings(OWN_VECTORS)
PEOPLE = ["asha", "bo", "cy"]
people, homes = st.sampled_from(PEOPLE), st.sampled_from([None, *PEOPLE])
picks = st.integers(0, 50)
several = st.lists(picks, max_size=2)


@dataclass
class Write:
    word: str
    home: str | None
    parents: list[str]
    """Their words."""
    id: str | None = None
    """None for a working note, and for a reply that was not stored."""
    was_a_note: bool = False
    forgotten: bool = False


@dataclass
class Model:
    """What a backup takes the store back to."""

    writes: dict[str, Write] = field(default_factory=dict)
    chats: dict[str | None, list[dict]] = field(default_factory=dict)


class Store(RuleBasedStateMachine):
    def __init__(self, place):
        super().__init__()
        self.place, self.model, self.saved = place, Model(), None
        self.erased, self.numbers = set(), itertools.count()
        self.open(place.new_url())

    def open(self, url):
        self.url, self.memory = url, Memory(url, config=OWN_VECTORS, background=False)

    def scope(self, home):
        return self.memory.person(home) if home else self.memory

    def members(self, name):
        found = self.memory.person(name).resolve()
        return {each.value for each in found.identifiers} if found else set()

    def records(self):
        return [each for each in self.model.writes.values() if each.id and self.stands(each)]

    def stands(self, write):
        return not write.forgotten and write.word not in self.erased

    def new(self, home, choices=(), picks=()):
        parents = [choices[pick % len(choices)] for pick in picks if choices]
        write = Write(f"zq{next(self.numbers):04}x", home, [each.word for each in parents])
        self.model.writes[write.word] = write
        return write, f"I like {write.word}", [each.id for each in parents]

    def within_reach(self, home):
        reached = {None, *(self.members(home) if home else PEOPLE)}
        return [each for each in self.records() if each.home in reached]

    @initialize()
    def begin(self):
        for name in PEOPLE:
            self.chat(name, [])
        self.remember(None, [0])
        self.back_up()

    @rule(home=homes, parents=several)
    def remember(self, home, parents):
        write, text, ids = self.new(home, self.within_reach(home), parents)
        write.id = self.scope(home).remember(text, derived_from=ids, metadata={"tag": write.word}).id

    @rule(home=homes, parents=several)
    def note(self, home, parents):
        write, text, ids = self.new(home, self.within_reach(home), parents)
        write.was_a_note = True
        self.scope(home).working.add(f"call with {home}", text, derived_from=ids)

    @rule(home=homes)
    def promote(self, home):
        for saved in self.scope(home).working.promote(f"call with {home}"):
            self.model.writes[saved.record.content.split()[-1]].id = saved.id

    @rule(home=homes, grounds=several)
    def chat(self, home, grounds):
        """The chat stays open whatever happens, and its reply may rest on what has just been forgotten or erased."""
        question, asked, _ = self.new(home)
        reply, answered, ids = self.new(
            home, [each for each in self.model.writes.values() if each.id], grounds
        )
        history = self.model.chats.setdefault(home, [])
        history += [{"role": "user", "content": asked}, {"role": "assistant", "content": answered}]
        saved = self.scope(home).hooks.after_run(history, session=f"chat with {home}", derived_from=ids)
        expected = [question, reply] if self.erased.isdisjoint(reply.parents) else [question]
        assert [each.record.content.split()[-1] for each in saved] == [each.word for each in expected]
        for write, each in zip(expected, saved, strict=True):
            write.id = each.id
        self.erased.update([] if reply.id else [reply.word])

    @precondition(records)
    @rule(pick=picks)
    def forget(self, pick):
        write = (known := self.records())[pick % len(known)]
        self.memory.forget(write.id)
        write.forgotten = True

    @rule(one=people, other=people)
    def link_or_unlink(self, one, other):
        if one != other:
            person = self.memory.person(one)
            with suppress(MuninnError):  # They were parted before, and so count as different people.
                person.unlink(other) if other in self.members(one) else person.link(other)

    @rule(name=people)
    def erase_person(self, name):
        if own := self.members(name):
            self.memory.person(name).erase()
            self.expect_gone(each for each in self.model.writes.values() if each.home in own)

    @rule(pick=picks)
    def erase_record(self, pick):
        if known := [each for each in self.records() if not each.was_a_note]:
            self.memory.admin.erase((write := known[pick % len(known)]).id)
            self.expect_gone([write])

    @rule()
    def back_up(self):
        back_up(self.url, self.place.backup, SETTINGS, replace=True)
        self.saved = deepcopy(self.model)

    @precondition(lambda self: "://" not in self.url)
    @rule()
    def kill_a_restore(self):
        (folder := Path(self.url).with_name(f".muninn-{next(self.numbers)}.partial")).mkdir()
        shutil.copyfile(self.place.backup, folder / "copy")
        self.erase_person(next((name for name in PEOPLE if self.members(name)), PEOPLE[0]))
        shutil.rmtree(folder, ignore_errors=True)

    @rule()
    def restore(self):
        receipts = list(self.memory.admin.all_receipts())
        self.memory.close()
        if "://" in self.url:
            restore(self.place.backup, url := self.place.new_url(), SETTINGS, receipts=receipts)
        else:
            shutil.rmtree(restore(self.place.backup, url := self.url, SETTINGS, replace=True).set_aside)
        self.open(url)
        self.model = deepcopy(self.saved)
        self.expect_gone([])

    @rule()
    def copy(self):
        with self.memory as source:
            self.open(self.place.new_url())
            copy(source, self.memory, delete_source=True)

    def expect_gone(self, writes):
        self.erased.update(each.word for each in writes)
        for write in self.model.writes.values():  # Parents come first.
            if not self.erased.isdisjoint(write.parents):
                self.erased.add(write.word)
        if "://" in self.url:
            scrub_store(self.url, SETTINGS)
        assert {each.status for each in self.memory.admin.receipts()} <= {"scrubbed"}
        found = self.place.scan(self.url)
        assert found & self.erased == set()
        assert found >= {each.word for each in self.records()}

    def teardown(self):
        with self.memory:
            stored = {each.content for home in (None, *PEOPLE) for each in self.scope(home).records()}
            assert stored == {f"I like {each.word}" for each in self.records()}
            self.memory.check()


class Files:
    """All of a run's stores are in one folder, and every file in it is scanned."""

    def __init__(self, folder):
        self.backup, self._folder, self._numbers = folder / "backup", folder / "stores", itertools.count()

    def new_url(self):
        return str(self._folder / f"{next(self._numbers)}.db")

    def scan(self, url):
        return words_in_files("zq[0-9]{4}x", self._folder)


class Databases:
    def __init__(self, folder, server):
        self.backup, self._server = folder / "backup", server

    def new_url(self):
        return self._server.create_database(ordinary=True)

    def scan(self, url):
        return words_in_files("zq[0-9]{4}x", files_of(self._server, url))


def run(new_place, examples, steps):
    run_state_machine_as_test(
        lambda: Store(new_place()),
        settings=settings(
            max_examples=int(os.environ.get("MUNINN_TEST_EXAMPLES", examples)),
            stateful_step_count=steps,
            suppress_health_check=list(HealthCheck),
            phases=[Phase.generate],
        ),
    )


def test_no_file_beside_the_store_keeps_what_was_erased(tmp_path_factory):
    run(lambda: Files(tmp_path_factory.mktemp("run")), examples=10, steps=30)


@pytest.mark.slow
def test_no_file_of_postgresql_keeps_what_was_erased(tmp_path_factory, postgres, monkeypatch):
    monkeypatch.setenv("PATH", f"{find_binaries()}{os.pathsep}{os.environ['PATH']}")
    run(lambda: Databases(tmp_path_factory.mktemp("run"), postgres), examples=4, steps=25)
