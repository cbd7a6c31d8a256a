import re

from lsprotocol import types

from tests.support.editor import soon
from tests.support.sandbox import YOU

AUDIT = ".claude/commands/audit-code.md"
FILES = {AUDIT: "---\ndescription: Audit: closely\n---\nAudit $ARGUMENTS by @rules.md\n", "rules.md": "RULE_ONE\n" * 50}


async def definition(chat, needle):
    return await chat.client.text_document_definition_async(types.DefinitionParams(chat.id, chat.at(needle)))


async def test_a_slash_offers_prompt_files_with_their_cost_and_description(sandbox, editor):
    sandbox.write(FILES)
    chat = editor.open(f"{YOU}\n/")
    assert {"/compact", "/audit-code", "/review", "/commit", "/tests", "/fix"} <= {
        i.label for i in await chat.complete()
    }
    chat.type("co")
    items = await chat.complete()
    assert [item.label for item in items] == ["/compact", "/compact fast", "/copy", "/commit", "/audit-code"]
    assert re.fullmatch(r"~?\d+ tok · Audit: closely", items[-1].detail)
    shown = str((await chat.client.completion_item_resolve_async(items[-1])).documentation)
    assert int(re.search(r"(\d+) tokens", shown)[1]) > 100 and "by @rules.md" in shown
    chat.type("mmit")
    assert await chat.complete() == []


async def test_a_call_shows_what_it_sends_and_leads_to_its_file_before_and_after_sending(sandbox, editor):
    sandbox.write(FILES)
    chat = editor.open(f"{YOU}\n/tmp is full\n/audit-code the")
    chat.type(" cart\n")
    end = chat.text.index(" the cart")

    async def cost():
        return dict(await chat.hints()).get(end)

    before = await soon(cost)
    hover = await chat.hover("audit-code")
    assert (
        "Audit the cart by @rules.md" in hover
        and "RULE_ONE" in hover
        and f"{before.split()[0]} tokens".lstrip("~") in hover
    )
    assert not await chat.hover("tmp") and len(await chat.hints()) == 2
    assert (await definition(chat, "audit-code")).uri == (sandbox.root / AUDIT).as_uri()
    await chat.send()
    sandbox.write({AUDIT: "CHANGED"})
    hover = await chat.hover("audit-code")
    assert "replayed as first sent" in hover and "Audit the cart by" in hover and f"{await cost()} tok" == before
    assert (await definition(chat, "audit-code")).uri == (sandbox.root / AUDIT).as_uri()


async def test_a_fault_in_a_prompts_mention_is_shown_on_the_call_with_no_fix_that_would_replace_it(sandbox, editor):
    sandbox.write(
        {**FILES, AUDIT: "Use @rule.md with @scope/package, @pytest.mark.asyncio and [@al](https://a.test/al)"}
    )
    chat = editor.open(f"{YOU}\n/audit-code\n")
    found = await chat.diagnostic("unresolved")
    assert chat.under(found.range) == "/audit-code" and found.message.startswith(
        "in /audit-code, rule.md is not a file"
    )
    assert len(chat.diagnostics("unresolved")) == 1
    assert not any(title.startswith("Change to") for title in await chat.actions("audit-code"))


async def test_in_another_tools_prompt_a_slash_line_is_left_to_that_tool(editor):
    chat = editor.open("/review the cart\n", "claude-1000/claude-prompt-1.md")
    await chat.command("expand")
    assert chat.text == "/review the cart\n" and not await chat.hints() and not await chat.hover("review")
