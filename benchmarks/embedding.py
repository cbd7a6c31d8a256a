"""The time to index Django with its vectors, from nothing, beside the time without them."""

from benchmarks.measuring import WITHOUT_VECTORS, milliseconds, scratch


def seconds(sources):
    with scratch(django=True) as sandbox:
        sandbox.settings(sources=sources)
        return round(milliseconds(sandbox.run, "index") / 1000)


def run():
    return {"with_vectors_s": seconds(None), "without_s": seconds(WITHOUT_VECTORS)}
