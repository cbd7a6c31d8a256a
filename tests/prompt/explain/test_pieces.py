from ampersat.chat.file import parse
from ampersat.project.read_mode import ReadMode
from ampersat.prompt.explain.items import items
from ampersat.prompt.explain.pieces import in_order_of_concern
from ampersat.prompt.gather.gather import ReadOptions, gather
from ampersat.prompt.plan import plan

RULE = "name: All\nwhen: {task_contains: [see]}\nthen: {always_include: [a.py]}\n"


async def test_a_loss_is_listed_first_and_a_repeat_last(sandbox):
    sandbox.settings(sources=["rules"])
    sandbox.write({"a.py": "x = 1\n", ".ampersat/rules/all.yaml": RULE})
    snapshot = await gather(sandbox.project(), parse("See @a.py and @gone.py"), ReadOptions(ReadMode.EXPLAIN))
    first, *_, last = in_order_of_concern(items(plan(snapshot)))
    assert (first.label, first.state) == ("@gone.py", "unresolved")
    assert (last.label, last.source, last.state) == ("a.py", "rules", "dropped")
