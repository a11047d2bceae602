"""Whether `stats` and `person.export` grow faster than their output, in CPU time. It needs no model and no data.

python benchmarks/growth.py [--size 2000] [--url postgresql://...]

The large tenant has ten times the people of the small one, and its regular customer ten times the records.
"""

from statistics import median
from time import process_time

from common.script import in_turn, parser_for, scratch_store

RECORDS_A_PERSON = 10
STEPS = {
    "stats": (lambda memory, _: memory.stats(), 200, 1),
    "person.export": (lambda memory, _: memory.person("regular").export(), 7, 10),
}
"""Each with its number of calls, and the factor by which its output grows."""


def filled(memory, size):
    def notes(count):
        return [{"content": f"I like tea number {n}.", "vector": [1, n]} for n in range(count)]

    memory.person("regular").remember_many(notes(size))
    for number in range(size // RECORDS_A_PERSON):
        memory.person(f"customer-{number}").remember_many(notes(1))
    return memory


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--size", type=int, default=2000, help="the regular's records in the small tenant")
    parser.add_argument("--url")
    options = parser.parse_args()
    with scratch_store(options.url, {"embedding": {"provider": "none", "dimension": 2}}) as memory:
        sizes = options.size, 10 * options.size
        tenants = [filled(memory.tenant(f"growth-{size}"), size) for size in sizes]
        for name, (step, calls, output) in STEPS.items():
            small, large = map(median, in_turn(tenants, {name: step}, range(calls), clock=process_time)[name])
            print(
                f"{name}: {small:.2f} and {large:.2f} ms, {large / small:.1f} times, for {output} times the output"
            )


if __name__ == "__main__":
    main()
