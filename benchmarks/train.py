"""Trains what Muninn comes with, and writes it into the package: the classifier, the weights and the networks.

    python benchmarks/train.py DATA_DIR WORK_DIR [--deep]

DATA_DIR holds the public sets that docs/ranking.md names, and WORK_DIR keeps the vectors.
After a new classifier, raise the layout in `muninn.search.indexing.segment`.
"""

import json
from pathlib import Path

import numpy as np
from common.script import parser_for
from training import classifier
from training.data import Vectors
from training.ranking import Training

from muninn import model
from muninn.search import learned
from muninn.search.learned.models import classifier_of, stored

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_LEARNED, _WEIGHTS = Path(learned.__file__).parent, Path(model.__file__).with_name("fitted.json")


def write_classifier(embedders):
    np.savez_compressed(_LEARNED / "classifier", **classifier.train(embedders))
    for each in embedders:
        each.save()
    stored.cache_clear()
    classifier_of.cache_clear()


def write_ranking(training):
    weights, arrays = training.fit()
    _WEIGHTS.write_text(json.dumps(weights, indent=2) + "\n", encoding="utf-8")
    np.savez_compressed(_LEARNED / "networks", **arrays)


def main():
    parser = parser_for(__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--deep", action="store_true", help="also fit deep recall, which takes far longer")
    options = parser.parse_args()
    vectors = Vectors(options.work)
    write_classifier([vectors, Vectors(options.work, MULTILINGUAL)])
    write_ranking(Training(options.data, vectors, deep=options.deep))


if __name__ == "__main__":
    main()
