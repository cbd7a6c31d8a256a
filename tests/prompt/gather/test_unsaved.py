from ampersat.chat.file import parse
from ampersat.project.read_mode import ReadMode
from ampersat.prompt.explain.items import items
from ampersat.prompt.gather.gather import ReadOptions, gather
from ampersat.prompt.plan import plan
from ampersat.workspace.buffers import Buffer

MARK = 'unsaved="differs from disk"'


async def test_the_model_and_the_hover_are_told_of_unsaved_text_until_it_is_saved(sandbox, editor):
    sandbox.write({"a.py": "x = 1\n", "b.py": "y = 1\n"})
    code = editor.open("x = 1\n", "a.py", "python")
    editor.open("y = 1\n", "b.py", "python")
    code.swap("1", "2")
    chat = editor.open("Compare @a.py with @b.py")
    assert MARK in await chat.hover("@a.py") and MARK not in await chat.hover("@b.py")
    await chat.send()
    assert f'path="a.py" lines="1-1" total_lines="1" {MARK}>' in sandbox.model.last
    code.swap("2", "3")
    chat.type("And now?")
    await chat.send()
    assert f'since it was sent above" {MARK}>' in sandbox.model.last
    sandbox.write({"a.py": "x = 3\n"})
    chat.type("And @a.py now?")
    await chat.send()
    assert '<file path="a.py" lines="1-1" total_lines="1">\nx = 3' in sandbox.model.last


async def test_explain_marks_definitions_and_automatic_context_that_are_unsaved(sandbox):
    sandbox.settings(sources=["open_files"])
    sandbox.write({"a.py": "def tax():\n    return 1\n", "b.py": "y = 1\n", "c.py": "z = 1\n"})
    project = sandbox.project()
    for name, text in {"a.py": "def tax():\n    return 2\n", "b.py": "y = 2\n", "c.py": "z = 1\n"}.items():
        project.workspace.editor.put(Buffer(name, sandbox.root / name, name, text, text))
    listed = items(plan(await gather(project, parse("Why @#tax?"), ReadOptions(ReadMode.EXPLAIN))))
    sent = {item.label: "unsaved" in item.why for item in listed if item.label.endswith(".py") and item.tokens}
    assert sent == {"a.py": True, "b.py": True, "c.py": False}
