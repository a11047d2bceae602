"""Presidio's pattern recognisers as a second detector. They need no language model."""

from collections.abc import Collection, Iterator
from importlib import import_module

from muninn.model.errors import missing_extra
from muninn.model.results import PiiKind
from muninn.text.masking.context import context_of
from muninn.text.masking.view import Detection, View

RECOGNIZERS: dict[PiiKind, tuple[str, ...]] = {
    "card": ("CreditCardRecognizer",),
    "bank_account": ("IbanRecognizer", "CryptoRecognizer"),
    "national_id": (
        "UsSsnRecognizer",
        "UsItinRecognizer",
        "UkNinoRecognizer",
        "InPanRecognizer",
        "SgFinRecognizer",
        "EsNifRecognizer",
        "EsNieRecognizer",
        "ItFiscalCodeRecognizer",
        "PlPeselRecognizer",
        "FiPersonalIdentityCodeRecognizer",
    ),
    "phone": ("PhoneRecognizer",),
}
"""Presidio's e-mail recogniser is left out: it downloads the list of public suffixes."""
_LEAST_SCORE = 0.4
"""Presidio scores a pattern that any number of the right length would match below this."""
_PIECE, _OVERLAP = 2000, 300
"""Presidio compares its results pairwise, so it gets a long text in overlapping pieces."""


class Presidio:
    def __init__(self, kinds: Collection[PiiKind]) -> None:
        try:
            known = import_module("presidio_analyzer.predefined_recognizers")
        except ImportError:
            raise missing_extra('masking.detector = "presidio"', "presidio") from None
        self._recognizers = [
            (kind, getattr(known, name)()) for kind in kinds for name in RECOGNIZERS.get(kind, ())
        ]

    def find(self, view: View) -> Iterator[Detection]:
        size = len(view.cased)
        for offset in range(0, max(1, size - _OVERLAP), _PIECE - _OVERLAP):
            piece = view.cased[offset : offset + _PIECE]
            for kind, recognizer in self._recognizers:
                for result in recognizer.analyze(piece, recognizer.supported_entities, None):
                    start, end = offset + result.start, offset + result.end
                    cut = 0 < start == offset or offset + _PIECE == end < size
                    if result.score >= _LEAST_SCORE and not cut and not context_of(view, start, end).harmless:
                        yield Detection(start, end, kind)
