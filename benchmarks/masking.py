"""Measures masking: what it finds, what it damages, and what it costs.

    python benchmarks/masking.py DATA_DIR [--show] [--code FOLDER] [--detector presidio]

docs/masking.md describes the files in DATA_DIR.
"""

import gzip
import json
import random
import re
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, get_args

from common.script import parser_for

from muninn.model.results import PiiKind
from muninn.model.settings import MaskingSettings
from muninn.text.masking import Masker

SECRET = {"CREDIT_CARD", "IBAN_CODE", "US_SSN", "US_DRIVER_LICENSE"} | {
    *("ssn", "card_number", "account_number", "target_account_number", "password")
}
OPTIONAL = {"EMAIL_ADDRESS", "PHONE_NUMBER", "email_address", "phonenumber", "phone_number"}
QUESTIONS = {
    "ssn": "What are the last four digits of your SSN?",
    "card_number": "What is your card number?",
    "account_number": "What is your account number?",
    "password": "What is your password?",
    "phonenumber": "What is your phone number?",
    "phone_number": "What is your phone number?",
}
"""The data has only the customer's turns, so these stand in for the agent's."""
SOURCE_SUFFIXES = {".py", ".js", ".ts", ".go", ".rs", ".java", ".c", ".h", ".toml", ".yaml", ".md"}
REPEATED = [
    "1",
    "1 ",
    "1234 ",
    "1234\n",
    "otp 1234 ",
    "123, ",
    "a1 ",
    "a",
    "a.",
    "a@",
    "one ",
    "card ",
    "password ",
    "password: ",
    "sk-",
]
REPEATED += ["4111 1111 1111 1111\n", "my password is x ", "ab_" + "aB3" * 9 + " ", "ab_"]
REPEATED += ["card 4111111111111111 ", "GB82 ", "://a:", "[CARD", '"', "eyJ", "密码", "٣"]


def read(path: Path) -> list[dict[str, Any]]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def surviving(text: str, masked: str, replacements: list[str]) -> set[int]:
    """The positions in `text` of the characters that are still in `masked`, outside its placeholders."""
    for replacement in replacements:
        masked = masked.replace(replacement, "\0", 1)
    blocks = SequenceMatcher(None, text, masked, autojunk=False).get_matching_blocks()
    return {block.a + i for block in blocks for i in range(block.size)}


def outcomes(masker: Masker, rows: list[dict[str, Any]], asked: bool) -> Iterator[tuple[str, str, str]]:
    """For each labelled span: its kind, whether it is `masked`, `damaged` or `intact`, and the result."""
    for row in rows:
        text = row["text"]
        prompt = " ".join(QUESTIONS.get(kind, "") for *_, kind in row["spans"]) if asked else None
        masked, report = masker.text(text, prompt=prompt)
        left = surviving(text, masked, [found.replacement for found in report])
        for start, end, kind in row["spans"]:
            kept = [i in left for i in range(start, end) if text[i].isalnum()]
            yield (
                kind,
                "intact" if all(kept) else "damaged" if any(kept) else "masked",
                f"{text!r} → {masked!r}",
            )


def spans(
    title: str, masker: Masker, rows: list[dict[str, Any]], kinds: set[str], show: bool, asked: bool = False
) -> None:
    print(title)
    total, masked, harmless = Counter[str](), Counter[str](), Counter[bool]()
    for kind, outcome, change in outcomes(masker, rows, asked):
        if kind in kinds:
            total[kind] += 1
            masked[kind] += outcome == "masked"
            wrong = outcome != "masked"
        elif kind not in SECRET | OPTIONAL:
            wrong = outcome != "intact"
            harmless[wrong] += 1
        else:
            continue
        if show and wrong:
            print(f"    {kind} {outcome}: {change}")
    for kind, count in total.most_common():
        print(f"  {kind:24}{masked[kind]:5} of {count:<5}{masked[kind] / count:7.1%} fully masked")
    damaged, count = harmless[True], harmless.total()
    print(f"  {'other spans':24}{damaged:5} of {count:<5}{damaged / count:7.2%} damaged")


def conversations(title: str, masker: Masker, rows: list[dict[str, Any]], show: bool) -> None:
    changed, costs = 0, []
    for row in rows:
        prompt = None
        for text in (message["text"] for message in row["messages"]):
            started = time.perf_counter()
            masked, report = masker.text(text, prompt=prompt)
            costs.append(time.perf_counter() - started)
            changed += masked != text
            if show and report:
                for line in set(masked.splitlines()) - set(text.splitlines()):
                    print("   ", re.sub(r"^.*?(.{0,70}\[[A-Z_]+.{0,50}).*", r"\1", line))
            prompt = text
    median, mean = statistics.median(costs) * 1e6, statistics.mean(costs) * 1e6
    print(f"{title}: {changed} of {len(costs)} messages changed; median {median:.1f} µs, mean {mean:.1f} µs")


def source_code(masker: Masker, folder: Path) -> None:
    """Lists every line that changes, since only a reader can tell a sample password from damage."""
    files = (path for path in folder.rglob("*") if path.suffix in SOURCE_SUFFIXES and path.is_file())
    lines = {line.strip() for path in files for line in path.read_text(errors="replace").splitlines()}
    changed = [(line, masked) for line in sorted(lines) if (masked := masker.text(line)[0]) != line]
    for line, masked in changed:
        print(f"    {line[:150]!r} → {masked[:150]!r}")
    print(f"{folder}: {len(changed)} of {len(lines)} distinct lines changed")


def growth(masker: Masker, prose: str) -> None:
    """A tenfold text should cost ten times as much, whatever it holds."""
    noise = "".join(random.Random(0).choices("0123456789 -.abc\n", k=10**6))
    texts = {"prose": prose, "noise": noise} | {repr(unit): unit for unit in REPEATED}
    print("Seconds for 1 MB, and the ratio to 100 kB")
    for name, unit in texts.items():
        costs = []
        for size in (10**5, 10**6):
            text = (unit * (size // len(unit) + 1))[:size]
            started = time.thread_time()
            masker.text(text)
            costs.append(time.thread_time() - started)
        print(f"  {name:26}{costs[1]:7.3f}{costs[1] / costs[0]:7.1f}")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--show", action="store_true", help="print each miss and each change")
    parser.add_argument("--code", type=Path, help="a folder of source code to mask")
    parser.add_argument("--detector", choices=["rules", "presidio"], default="rules")
    parser.add_argument("--no-growth", action="store_true", help="skip the 1 MB texts")
    options = parser.parse_args()
    default = Masker(MaskingSettings(detector=options.detector), b"")
    everything = Masker(MaskingSettings(kinds=get_args(PiiKind), detector=options.detector), b"")

    for name in ("pii-presidio", "pii-multidogo"):
        rows = read(options.data / f"{name}.jsonl.gz")
        spans(f"{name}, default kinds", default, rows, SECRET, options.show)
        spans(f"{name}, all kinds", everything, rows, OPTIONAL, options.show)
    spans(
        "pii-multidogo, all kinds, after a question",
        everything,
        rows,
        set(QUESTIONS),
        options.show,
        asked=True,
    )
    for name in ("recall-beam", "recall-locomo"):
        rows = read(options.data / f"{name}.jsonl.gz")
        conversations(name, default, rows, options.show)
    if options.code:
        source_code(default, options.code)
    if not options.no_growth:
        growth(default, " ".join(message["text"] for row in rows for message in row["messages"]))


if __name__ == "__main__":
    main()
