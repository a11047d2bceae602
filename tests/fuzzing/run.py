"""`make fuzz`: atheris on each property in turn, or on those named, for some seconds each.

What it learns is kept in .fuzz/NAME/, and an input that fails or hangs is written to .fuzz/NAME-*.
"""

import argparse
import ast
import logging
import os
import random
import sys
import traceback
from pathlib import Path

import atheris

TESTS = Path(__file__).parents[1]
EXAMPLES = {
    "dates": "*dates.py",
    "masking": "*masking.py",
    "contacts": "*contacts.py",
    "codes": "*terms.py",
    "facts": "*extraction.py",
    "channels": "*inbound.py",
    "files": "*reading.py",
    "settings": "*settings.py",
}
"""The tests whose texts are further seeds. Coverage cannot see into a regular expression, so words must be given."""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seconds", type=int, default=60)
    options = parser.parse_args()
    logging.disable()
    # Much is imported on first use, so this lasts for the whole run.
    with atheris.instrument_imports(include=["muninn"]):
        from fuzzing.properties import PROPERTIES

        if unknown := set(options.names) - PROPERTIES.keys():
            parser.error(f"There is no property {min(unknown)!r}. Choose from: {', '.join(PROPERTIES)}.")
        failed = []
        for name in options.names or PROPERTIES:
            if not (child := os.fork()):  # libFuzzer ends its process.
                try:
                    fuzz(name, *PROPERTIES[name], options.seconds)
                finally:
                    traceback.print_exc()
                    os._exit(1)
            failed += [name] if os.waitpid(child, 0)[1] else []
    sys.exit(f"These failed: {', '.join(failed)}." if failed else 0)


def fuzz(name, check, own, seconds):
    from fuzzing.mutation import mutated

    examples = _examples(name)
    (corpus := Path(".fuzz", name)).mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(own):
        (corpus / f"seed-{number}").write_bytes(seed)
        check(seed)  # Importing and instrumenting are not to use up the time.

    def mutate(data, most, seed):
        chance = random.Random(seed)
        if (roll := chance.random()) < 0.15:
            return atheris.Mutate(data, most)
        seeds = chance.choice([own, examples or own])
        return mutated(chance.choice(seeds) if roll < 0.3 else data, seeds, chance)[:most]

    print(f"Fuzzing {name}", flush=True)
    flags = [f"-max_total_time={seconds}", "-timeout=30", "-max_len=16384", f"-artifact_prefix={corpus}-"]
    flags += ["-verbosity=0", "-print_final_stats=1"]
    atheris.Setup([name, *flags, str(corpus)], check, custom_mutator=mutate)
    atheris.Fuzz()


def _examples(name):
    return [
        node.value.replace("«", "").replace("»", "").encode(errors="surrogatepass")
        for path in (TESTS.rglob(EXAMPLES[name]) if name in EXAMPLES else ())
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]


if __name__ == "__main__":
    main()
