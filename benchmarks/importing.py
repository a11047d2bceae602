"""How near `muninn import` of a ChatGPT export comes to the bare embedder, and how much memory it takes.

python benchmarks/importing.py CONVERSATIONS.jsonl [--megabytes N] [--no-model]
python benchmarks/importing.py CONVERSATIONS.jsonl --formats [--rows N] [--no-model]

The export is a zip, made of the given conversations. The floor is the embedder alone on the same passages, timed
before and after the import. With --formats, each general format is compared with `remember_many` instead.
"""

import csv
import json
import resource
import sys
import tempfile
import time
import uuid
import zipfile
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from itertools import count, cycle, islice
from multiprocessing import get_context
from pathlib import Path

from common.script import parser_for

from muninn import Memory
from muninn.config import load_settings
from muninn.evaluation.labelled import read_conversations
from muninn.importers import import_path
from muninn.importers.sending import CHUNK_ITEMS
from muninn.inference.embedder import open_embedder
from muninn.text.tokens import split_passages

PER_GROUP = 20
"""Texts for each user, chat and note."""
NO_MODEL = {"embedding": {"provider": "none", "dimension": 4}}


def chatgpt_chat(number: int, texts: list[str]) -> dict:
    """With the members that ChatGPT gives every message, and no tool's output to thin the text out."""
    ids = [str(uuid.UUID(int=number * 1000 + place)) for place in range(len(texts) + 1)]
    mapping = {ids[0]: {"id": ids[0], "message": None, "parent": None, "children": ids[1:2]}}
    for place, text in enumerate(texts, 1):
        message = {
            "id": ids[place],
            "author": {"role": ("assistant", "user")[place % 2], "name": None, "metadata": {}},
            "create_time": 1.7e9 + number * 3600 + place,
            "update_time": None,
            "content": {"content_type": "text", "parts": [text]},
            "status": "finished_successfully",
            "end_turn": True,
            "weight": 1.0,
            "metadata": {"citations": [], "content_references": [], "parent_id": ids[place - 1]},
            "recipient": "all",
            "channel": None,
        }
        node = {"id": ids[place], "message": message, "parent": ids[place - 1]}
        mapping[ids[place]] = node | {"children": ids[place + 1 : place + 2]}
    return {"title": f"Chat {number}", "mapping": mapping, "current_node": ids[-1], "conversation_id": ids[0]}


def write_export(path: Path, said: list[str], megabytes: float) -> int:
    """Returns the number of messages."""
    texts, size = cycle(said), 0
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("conversations.json", "w", force_zip64=True) as file,
    ):
        for number in count(1):
            chat = json.dumps(chatgpt_chat(number, list(islice(texts, PER_GROUP))))
            size += file.write(f"{', ' if size else '['}{chat}".encode())
            if size >= megabytes * 1e6:
                file.write(b"]")
                return number * PER_GROUP
    raise AssertionError


def peak_megabytes() -> float:
    """Linux carries `ru_maxrss` over from the parent process, so its own figure is read where there is one."""
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1e3
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def import_export(path: Path, config: dict, messages: int) -> tuple[float, float, float, float]:
    """In a process of its own: the seconds of a first and a second run, and the memory before and at the peak."""
    with Memory(path.with_name("m.db"), config=config) as memory:
        memory.tenant("warm").remember("Load the model.")
        before, start = peak_megabytes(), time.perf_counter()
        report = import_path(memory, path)
        memory.flush()
        first = time.perf_counter() - start
        assert (report.records, report.refused) == (messages, ()), report
        return first, timed(import_path, memory, path)[0], before, peak_megabytes()


def bare_seconds(texts: Iterator[str]) -> float:
    embedder, seconds = open_embedder(load_settings({}).embedding), 0.0
    embedder.embed(["Load the model."])
    while some := list(islice(texts, CHUNK_ITEMS)):
        passages = [text[start:end] for text in some for start, end in split_passages(text)]
        seconds += timed(embedder.embed, passages)[0]
    return seconds


def compare_with_embedder(folder: Path, said: list[str], megabytes: float, config: dict) -> None:
    messages = write_export(path := folder / "export.zip", said, megabytes)
    print(f"{megabytes:g} MB of JSON, with {messages:,} messages.")
    texts = islice(cycle(said), messages)
    bare = 0 if config else bare_seconds(islice(texts, messages // 2))
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        first, second, before, peak = pool.submit(import_export, path, config, messages).result()
    print(f"Import: {first:.1f} s, {messages / first:,.0f} messages a second. A second run: {second:.1f} s.")
    print(f"Peak memory: {peak:,.0f} MB, of which {before:,.0f} MB before the import.")
    if not config:
        bare += bare_seconds(texts)
        print(f"Bare embedder: {bare:.1f} s. The import runs at {bare / first:.0%} of its rate.")


def write_files(folder: Path, texts: list[str]) -> dict[str, Path]:
    groups = [texts[start : start + PER_GROUP] for start in range(0, len(texts), PER_GROUP)]
    with (folder / "csv").open("w", newline="", encoding="utf-8") as file:
        rows = ((text, "13/04/2025 14:30", number) for number, text in enumerate(texts))
        csv.writer(file).writerows([("text", "date", "amount"), *rows])
    items = [
        {"id": str(number), "memory": text, "user_id": f"u{number // PER_GROUP}", "created_at": "2025-04-13"}
        for number, text in enumerate(texts)
    ]
    (folder / "mem0").write_text(json.dumps({"results": items}))
    lines = {
        "records": ({"content": text} for text in texts),
        "messages": ([{"role": "user", "content": text} for text in group] for group in groups),
        "mcp": ({"type": "entity", "name": f"E{n}", "observations": [text]} for n, text in enumerate(texts)),
    }
    for name, values in lines.items():
        (folder / name).write_text("".join(f"{json.dumps(value)}\n" for value in values))
    (folder / "notes").mkdir()
    for number, group in enumerate(groups):
        note = "".join(f"# {place}\n{text}\n" for place, text in enumerate(group))
        (folder / "notes" / f"{number}.md").write_text(note, encoding="utf-8")
    return {name: folder / name for name in ("records", "csv", "messages", "mem0", "mcp", "notes")}


def timed(work: Callable[..., object], *arguments: object) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work(*arguments)
    return time.perf_counter() - wall, time.process_time() - cpu


def compare_formats(folder: Path, texts: list[str], config: dict) -> None:
    with Memory(folder / "m.db", config=config) as memory:
        records = [{"content": text} for text in texts]
        memory.tenant("warm").remember_many(records[:200])
        floor = timed(memory.remember_many, records)
        print(f"remember_many: {len(texts) / floor[0]:,.0f} a second. As multiples of its time (wall, CPU):")
        for format, path in write_files(folder, texts).items():
            runs = [timed(import_path, memory.tenant(format), path) for _ in range(2)]
            first, second = (f"{wall / floor[0]:.2f}, {cpu / floor[1]:.2f}" for wall, cpu in runs)
            print(f"{format:9} first run {first}   second run {second}")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("conversations", type=Path)
    parser.add_argument("--megabytes", type=float, default=5, help="The size of the export's JSON.")
    parser.add_argument("--formats", action="store_true")
    parser.add_argument("--rows", type=int, default=5000, help="For --formats.")
    parser.add_argument(
        "--no-model", action="store_true", help="Embed nothing, to show the rest of the cost."
    )
    options = parser.parse_args()
    said = [each.text for one in read_conversations(options.conversations) for each in one.messages]
    said, config = [text for text in said if text.strip()], NO_MODEL if options.no_model else {}
    with tempfile.TemporaryDirectory() as name:
        if options.formats:
            compare_formats(Path(name), list(islice(cycle(said), options.rows)), config)
        else:
            compare_with_embedder(Path(name), said, options.megabytes, config)


if __name__ == "__main__":
    main()
