"""Four processes write to one store and are killed at random. Exits 1 if a write is lost or one of them starves.

python benchmarks/durability.py [--seconds 60] [--url postgresql://...]
"""

import argparse
import itertools
import random
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from common.script import parser_for

from muninn import Memory

NAMES = "abcd"


def write_until_killed(url, name, first):
    """Vectors are given, so that the writers do nothing but compete for the store."""
    memory = Memory(url)
    for n in itertools.count(first):
        began = time.perf_counter()
        memory.remember(f"{name} {n}", vector=[n + 1.0] + [1.0] * 383, idempotency_key=f"{name} {n}")
        sys.stdout.write(f"{time.perf_counter() - began}\n")
        sys.stdout.flush()


def supervise(url, name, seconds):
    """Restarts one writer from its last acknowledged write. Returns each write's time, and the kills."""
    generator, waits, kills = random.Random(name), [], 0
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        command = [sys.executable, __file__, "--url", url, "--writer", name, str(len(waits))]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
            threading.Timer(generator.uniform(0.2, 4), process.kill).start()
            waits += [float(line) for line in process.stdout if line.endswith(b"\n")]
        if process.returncode >= 0:
            raise SystemExit(f"Writer {name} failed by itself.")
        kills += 1
    return waits, kills


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--url", help="an empty store; by default a temporary file")
    parser.add_argument("--writer", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.writer:
        write_until_killed(options.url, options.writer[0], int(options.writer[1]))

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(len(NAMES)) as pool:
        url = options.url or str(Path(folder, "memory.db"))
        runs = dict(
            zip(NAMES, pool.map(lambda name: supervise(url, name, options.seconds), NAMES), strict=True)
        )
        with Memory(url) as memory:
            print(f"check() passed: {memory.check()}")
            stored = Counter(record.content for record in memory.records())
    lost = sum(f"{name} {n}" not in stored for name, (waits, _) in runs.items() for n in range(len(waits)))
    doubled = sum(count > 1 for count in stored.values())
    for name, (waits, kills) in runs.items():
        print(
            f"{name}: {len(waits):,} acknowledged, killed {kills} times, longest wait {max(waits) * 1e3:.0f} ms"
        )
    counts = [len(waits) for waits, _ in runs.values()]
    print(f"lost {lost}, doubled {doubled}; the slowest wrote {min(counts) / max(counts):.0%} of the fastest")
    sys.exit(1 if lost or doubled or min(counts) < max(counts) / 2 else 0)


if __name__ == "__main__":
    main()
