"""What masking and encryption add to a write and to a recall, and how masking grows with the text.

python benchmarks/privacy_speed.py CONVERSATIONS.jsonl.gz [--memories 5000]
"""

from contextlib import ExitStack
from statistics import mean, median

from common import corpus
from common.script import in_turn, parser_for, scratch_store
from masking import growth

from muninn import Memory
from muninn.config.master_keys import new_master_key
from muninn.model.settings import MaskingSettings
from muninn.text.masking import Masker

WRITES = 1500
RUN = 20
"""Calls to one store in a row. Taking strict turns would let each evict the other's data from the CPU's cache."""


def interleaved(stores, items, act):
    """The milliseconds of each call, by store."""
    return dict(zip(stores, in_turn([*stores.values()], {"": act}, items, run=RUN)[""], strict=True))


def report(title, with_it, without):
    by_median, by_mean = (average(with_it) / average(without) - 1 for average in (median, mean))
    print(f"{title:<24}{by_median:+7.1%} on a median of {median(without):.2f} ms, {by_mean:+.1%} on the mean")


def main():
    parser = parser_for(__doc__)
    parser.add_argument("conversations")
    parser.add_argument("--memories", type=int, default=5000)
    parser.add_argument("--no-growth", action="store_true", help="skip the 1 MB texts")
    options = parser.parse_args()
    conversations = corpus.read(options.conversations)
    records = corpus.memories(conversations, options.memories + WRITES)
    configs = {
        "unmasked": {"masking": {"kinds": []}},
        "default": {},
        "encrypted": {"encryption": {"key": new_master_key()}},
    }
    with ExitStack() as opened:
        stores = {
            name: opened.enter_context(scratch_store(config=config)) for name, config in configs.items()
        }
        for memory in stores.values():
            memory.remember_many(records[WRITES:])
            memory.recall("Builds the index.")
        writes = interleaved(stores, records[:WRITES], lambda memory, record: memory.remember(**record))
        report("masking, a write", writes["default"], writes["unmasked"])
        report("encryption, a write", writes["encrypted"], writes["default"])
        del stores["unmasked"]
        for memory in stores.values():
            memory.recall("Catches the index up.")
        recalls = interleaved(stores, corpus.questions(conversations), Memory.recall)
        report("encryption, a recall", recalls["encrypted"], recalls["default"])
    if not options.no_growth:
        growth(Masker(MaskingSettings(), b""), " ".join(record["content"] for record in records))


if __name__ == "__main__":
    main()
