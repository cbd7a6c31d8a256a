from ampersat.chat.file import parse
from ampersat.project.read_mode import ReadMode
from ampersat.prompt.explain.items import items
from ampersat.prompt.explain.pieces import in_order_of_concern
from ampersat.prompt.gather.gather import ReadOptions, gather
from ampersat.prompt.plan import plan


async def test_a_loss_is_listed_first_and_a_repeat_last(sandbox):
    sandbox.settings(sources=["rules", "search"])
    sandbox.write(
        {"a.py": "def count_zebras():\n    return 1\n", ".ampersat/rules/a.yaml": "then: {always_include: a.py}"}
    )
    snapshot = await gather(sandbox.project(), parse("Is count_zebras in @gone.py?"), ReadOptions(ReadMode.EXPLAIN))
    first, *_, last = in_order_of_concern(items(plan(snapshot)))
    assert (first.label, first.state) == ("@gone.py", "unresolved")
    assert (last.path, last.source, last.state) == ("a.py", "search", "dropped")
