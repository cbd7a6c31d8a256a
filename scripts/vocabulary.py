"""Writes the bundled vocabulary from tiktoken's text file: `python -m scripts.vocabulary o200k_base.tiktoken`."""

import base64
import itertools
import struct
import sys
from pathlib import Path

import msgspec

from ampersat import vocabulary


def table(text: bytes) -> bytes:
    """Converts lines of a token in Base64 and its rank to the layout that `ampersat.vocabulary` describes."""
    ranks = {base64.b64decode(token): int(rank) for token, rank in map(bytes.split, text.splitlines())}
    groups = {}
    for length, group in itertools.groupby(sorted(ranks, key=lambda token: (len(token), token)), len):
        tokens = list(group)
        groups[length] = b"".join(tokens), struct.pack(f"<{len(tokens)}I", *(ranks[token] for token in tokens))
    return msgspec.msgpack.encode(groups)


if __name__ == "__main__":
    vocabulary.FILE.write_bytes(table(Path(sys.argv[1]).read_bytes()))
