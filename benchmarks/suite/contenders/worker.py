"""One contender, which times its own calls. Requests and replies are lines of JSON.

python -m suite.contenders.worker NAME FOLDER
"""

import json
import os
import sys
from importlib.metadata import version
from time import perf_counter

import numpy as np
from common.floor import BareEmbedder

from suite.contenders.own import OWN
from suite.contenders.peers import PEERS


def main(name, folder):
    replies = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # Some libraries print.
    kind, embedder = (OWN | PEERS)[name], BareEmbedder()
    contender = kind(folder, embedder)
    print(json.dumps(kind.package and version(kind.package)), file=replies)
    for line in sys.stdin:
        method, calls = json.loads(line)
        if method == "fill":
            calls = [(records, np.load(vectors)) for records, vectors in calls]
        function, timed = getattr(contender, method), []
        for arguments in calls:
            began = perf_counter()
            result = function(*arguments)
            timed.append((perf_counter() - began, result))
        print(json.dumps(timed), file=replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
