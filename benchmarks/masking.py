"""The CPU that masking takes: all of Django's text, and lines made to be slow.

The peer is `zlib.compress` at its fastest level on the same files, since it too reads every byte once. The two take
turns, so that a busy machine slows both.
"""

import contextlib
import time
import zlib

from ampersat.privacy.masks import masked, masks_in
from ampersat.privacy.secrets import find_secrets
from benchmarks.corpus import DJANGO, corpus

ROUNDS = 3
HOSTILE = ("password=", 'password="', '"', " ", "\\n", "-----BEGIN ", "://a:", "curl -u ")


def mask(text):
    return masked(text, find_secrets(text))


def compress(text):
    return zlib.compress(text.encode(), 1)


def cpu_seconds(work, texts):
    started = time.process_time()
    for text in texts:
        work(text)
    return time.process_time() - started


def texts_in(folder):
    for file in sorted(folder.rglob("*")):
        if file.is_file() and b"\0" not in (content := file.read_bytes()):
            with contextlib.suppress(UnicodeDecodeError):
                yield content.decode()


def run():
    texts = list(texts_in(corpus(DJANGO)))
    results = {
        "files": len(texts),
        "million characters": round(sum(map(len, texts)) / 1e6, 1),
        "masks": sum(len(masks_in(mask(text))) for text in texts),
    }
    rounds = [(cpu_seconds(mask, texts), cpu_seconds(compress, texts)) for _ in range(ROUNDS)]
    for name, seconds in zip(("masking", "zlib"), zip(*rounds, strict=True), strict=True):
        results[f"{name}, CPU s"] = round(min(seconds), 2)
    for piece in HOSTILE:
        lines = {f"{size} kB": piece * (size * 1000 // len(piece)) for size in (100, 1000)}
        results[f"{piece!r} repeated, CPU s"] = {size: round(cpu_seconds(mask, [lines[size]]), 2) for size in lines}
    return results
