"""Checks the default token estimate against real tokenizers, and makes its list of whole words.

    python benchmarks/tokens.py DATA_DIR [TOKENIZER ...]
    python benchmarks/tokens.py --write-words

A TOKENIZER is a tokenizer.json, a name on the Hugging Face hub, or one of tiktoken's encodings, such as the default
o200k_base, for which run `pip install tiktoken`. DATA_DIR holds recall-locomo.jsonl.gz and recall-beam.jsonl.gz.
"""

import base64
import random
import string
import textwrap
from collections.abc import Iterator
from pathlib import Path

import regex
from common.script import parser_for
from tokenizers import Tokenizer
from training.data import labelled_lines, own_histories

from muninn.evaluation.labelled import read_conversations
from muninn.inference.tokenizer import counter_of, tokenizer_file
from muninn.text.tokens import WHOLE_WORDS, Counter, estimate_tokens

SOURCES = ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct", "Xenova/all-MiniLM-L6-v2"]
CHATS = {
    "English chat": "trucker",
    "a coding agent": "dataeng",
    "Chinese": "mama_zh",
    "French": "musicienne",
    "German": "illustratorin_de",
    "Russian": "buhgalter",
    "Spanish": "funcionario_es",
}
"""Each is one of our own histories."""
SCRIPTS = {"Arabic": "Arabic", "Hindi": "Devanagari", "Japanese": "Hiragana", "Korean": "Hangul"}
"""Each is the labelled statements that have this script."""


def write_words() -> None:
    """The words that, after a space, are one token in every source."""
    counters = [counter_of(name) for name in SOURCES]
    decode = Tokenizer.from_file(tokenizer_file(SOURCES[0])).compile().decode
    spelled = {decode([number]) for number in range(50_000)}
    words = {word[1:] for word in spelled if word[0] == " " and word.isascii() and word[1:].isalpha()}
    whole = [word for word in words if all(count(f"a {word}") == 2 for count in counters)]
    WHOLE_WORDS.write_text(textwrap.fill(" ".join(sorted(whole)), 110) + "\n", encoding="ascii")
    print(f"{len(whole):,} words")


def samples(data: Path) -> Iterator[tuple[str, list[str]]]:
    for name in ("locomo", "beam"):
        conversations = read_conversations(data / f"recall-{name}.jsonl.gz")
        yield name, [message.text[:1000] for each in conversations for message in each.messages[::4]]
    histories = {history.id: history for history in own_histories()}
    yield from ((kind, [message.text for message in histories[id].messages]) for kind, id in CHATS.items())
    statements = [text for _, text in labelled_lines("statements.txt")]
    for kind, script in SCRIPTS.items():
        yield kind, [text for text in statements if regex.search(rf"\p{{{script}}}", text)]
    draw = random.Random(0)
    alphabets = (string.ascii_lowercase + "    ", string.ascii_letters, string.hexdigits, string.printable)
    noise = ["".join(draw.choices(alphabet, k=300)) for alphabet in alphabets for _ in range(50)]
    yield "random characters", noise + [base64.b64encode(draw.randbytes(200)).decode() for _ in range(50)]


def check(data: Path, counters: dict[str, Counter]) -> None:
    for kind, texts in samples(data):
        texts = ["\n".join(texts[start : start + 10]) for start in range(0, len(texts), 10)]  # as in a block
        estimates = [estimate_tokens(text) for text in texts]
        for name, count in counters.items():
            pairs = list(zip(estimates, map(count, texts), strict=True))
            ratio = sum(estimates) / sum(real for _, real in pairs)
            under, lowest = sum(ours < real for ours, real in pairs), min(ours / real for ours, real in pairs)
            print(
                f"{kind:32}{name:38}estimate/real {ratio:.2f}, lowest {lowest:.2f}, under {under}/{len(texts)}"
            )


def real_counter(name: str) -> Counter:
    if not name.endswith("k_base"):
        return counter_of(name)
    import tiktoken

    return counter_of(tiktoken.get_encoding(name).encode_ordinary)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("tokenizers", nargs="*", default=["o200k_base"])
    parser.add_argument("--write-words", action="store_true")
    options = parser.parse_args()
    if options.write_words:
        write_words()
    elif options.data:
        check(options.data, {name: real_counter(name) for name in options.tokenizers})
    else:
        parser.error("give DATA_DIR or --write-words")


if __name__ == "__main__":
    main()
