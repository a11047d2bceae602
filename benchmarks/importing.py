"""How near `muninn import` comes to `remember_many` of the same texts, for each format, and a second run.

python benchmarks/importing.py CONVERSATIONS.jsonl [--rows N] [--no-model]
"""

import csv
import json
import tempfile
import time
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

from common.script import parser_for

from muninn import Memory
from muninn.evaluation.labelled import read_conversations
from muninn.importers import import_path

PER_GROUP = 20
"""Texts for each user, chat and note."""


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


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("conversations", type=Path)
    parser.add_argument("--rows", type=int, default=5000)
    parser.add_argument(
        "--no-model", action="store_true", help="Embed nothing, to show the rest of the cost."
    )
    options = parser.parse_args()
    said = [each.text for one in read_conversations(options.conversations) for each in one.messages]
    texts = list(islice(cycle(said), options.rows))
    config = {"embedding": {"provider": "none", "dimension": 4}} if options.no_model else {}
    with tempfile.TemporaryDirectory() as name, Memory(Path(name, "m.db"), config=config) as memory:
        records = [{"content": text} for text in texts]
        memory.tenant("warm").remember_many(records[:200])
        floor = timed(memory.remember_many, records)
        print(f"remember_many: {len(texts) / floor[0]:,.0f} a second. As multiples of its time (wall, CPU):")
        for format, path in write_files(Path(name), texts).items():
            runs = [timed(import_path, memory.tenant(format), path) for _ in range(2)]
            first, second = (f"{wall / floor[0]:.2f}, {cpu / floor[1]:.2f}" for wall, cpu in runs)
            print(f"{format:9} first run {first}   second run {second}")


if __name__ == "__main__":
    main()
