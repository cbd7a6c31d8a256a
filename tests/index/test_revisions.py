import contextlib

from ampersat.index.build import database
from ampersat.index.search.arrays import layout_of
from ampersat.index.vectors import vector_store


def two_catalogs(sandbox):
    sandbox.write({f"{name}/{file}": f"def {name}(): pass\n" for name in "ab" for file in ("m.py", ".ampersat/x")})
    catalogs = [sandbox.project(name).catalog for name in "ab"]
    for catalog in catalogs:
        catalog.wait()
    assert catalogs[0].file != catalogs[1].file
    return catalogs


def layout(catalog):
    with catalog.reading() as db:
        return layout_of(db)


def test_each_index_keeps_its_layout_until_it_changes(sandbox):
    first, second = two_catalogs(sandbox)
    before = layout(first), layout(second)
    for _ in range(20):
        with contextlib.closing(database.empty()) as unbuilt:
            layout_of(unbuilt)
    assert layout(first) is before[0] and layout(second) is before[1]
    sandbox.write({"a/m.py": "def changed(): pass\n"})
    first.wait()
    assert layout(first).digests != before[0].digests and layout(second) is before[1]


def test_each_index_keeps_its_vectors_in_memory(sandbox, tmp_path):
    indexes, store = [catalog.file for catalog in two_catalogs(sandbox)], tmp_path / "vectors.sqlite"
    for index in indexes:
        texts = [text for text, _ in vector_store.missing(index, store)[0]]
        vector_store.put(store, texts, [[1, 0]] * len(texts))
    first, _, again = (vector_store.compare(index, store, [1, 0]) for index in (*indexes, indexes[0]))
    assert len(first.files) and again.files.base is first.files.base
