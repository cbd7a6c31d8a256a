import pytest

from tests.support.model_server import Answer

WITHHELD = "withheld by the user's privacy settings"


def calling(name, **arguments):
    return Answer((), ((name, arguments),))


@pytest.mark.parametrize(
    "answers",
    [
        [calling("read_file", path="my notes/Plans")],
        [calling("grep", pattern="canary")],
        [calling("list_dir", path="my notes")],
        [calling("read_file", path="Plans")],
        [calling("explore", task="Look."), calling("grep", pattern="canary"), Answer(("It says canary_value.",))],
    ],
    ids=["read", "grep", "listing", "suggestion", "explore"],
)
async def test_a_tool_result_is_withheld_once_a_file_in_it_is_denied(sandbox, chat, answers):
    sandbox.write({"my notes/Plans": "canary_value\n", ".ampersatignore": "other\n"})
    sandbox.model.answers += answers
    await chat.send("Look around")
    assert WITHHELD not in await chat.send("Go on")
    sandbox.write({".ampersatignore": "my notes/Plans\n"})
    sent = await chat.send("Go on")
    assert WITHHELD in sent and "canary_value" not in sent


async def test_a_secret_in_a_files_name_is_masked_in_the_record(sandbox, chat):
    token = "ghp_" + "aB3" * 12
    sandbox.write({f"{token}.txt": "needle\n"})
    sandbox.model.answers += [calling("grep", pattern="needle"), calling("read_file", path=f"{token}.txt")]
    await chat.send("Look around")
    assert all(exchange.files for exchange in chat.record.exchanges) and token not in repr(chat.record)
