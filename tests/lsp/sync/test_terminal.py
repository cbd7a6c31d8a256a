from tests.support.editor import running_editor


async def test_a_running_command_is_the_last_one_until_another_ends(sandbox):
    async with running_editor(sandbox.root, ours=True) as editor:
        chat = editor.open("")

        async def sent(mentions):
            chat.type(mentions)
            await chat.send()
            return sandbox.model.requests[-1]["messages"][-1]["content"]

        editor.notify("ampersat/terminal", id="1", command="ls", output="a.py", exitCode=0)
        editor.notify("ampersat/terminal", id="2", command="serve", output="Started", running=True)
        editor.notify("ampersat/terminal", id="2", command="serve", output="Started\nTraceback", running=True)
        text = str(await sent("@>last @>2"))
        assert text.index("still running") < text.index("Traceback") < text.index("$ ls")

        editor.notify("ampersat/terminal", id="3", command="curl", output="500", exitCode=0)
        editor.notify("ampersat/terminal", id="2", command="serve", output="Started\nTraceback\nMore", running=True)
        assert "$ curl" in str(await sent("@>last"))

        editor.notify("ampersat/terminal", id="2", command="serve", output="Stopped", exitCode=130)
        text = str(await sent("@>last"))
        assert "Stopped" in text and "still running" not in text
