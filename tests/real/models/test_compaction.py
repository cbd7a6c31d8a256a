import json

from ampersat.chat.file import parse
from tests.support.model_server import words_in
from tests.support.sandbox import conversation


def test_a_real_model_summarises_a_chat_that_outgrew_its_window_and_then_answers(sandbox, llama):
    sandbox.settings(provider=llama.provider(max_output=80, context_window=2000), model="test/smol", tools=False)
    reply = "The invoice total is rounded too early in step {0}, so the tax is off by a cent. " * 8
    turns = [text for n in range(10) for text in (f"What is wrong in step {n}?", reply.format(n))]
    sandbox.write({"a.chat.md": conversation("Never use floats for money.", "Agreed.", *turns, "")})
    sandbox.send("What should I fix first?")
    chat = parse(sandbox.read())
    sent = words_in(json.loads(sandbox.run("explain", "a.chat.md", "--json", "--turn", "12").stdout)["request"])
    assert chat.summary.body.text and chat.summary.body.text in sent and chat.turns[-1].reply.body.text
    assert "Never use floats for money." in sent and reply.format(3).strip() not in sent
