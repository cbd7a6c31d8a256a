import pytest

from ampersat.changes.placing.evidence import Evidence, SeenLines
from ampersat.changes.placing.placing import place
from ampersat.changes.reading.blocks import blocks_in
from ampersat.chat.body import Body
from tests.changes.shop import FILES


@pytest.fixture
def placed(sandbox):
    """Places a reply in FILES, all of which the model has seen. `selected` is a file and the slice to rewrite."""
    sandbox.write(FILES)
    project = sandbox.project()

    def placed(reply, selected=None, **seen):
        whole = {name: Evidence((SeenLines(0, 0, tuple(text.splitlines()), True),)) for name, text in FILES.items()}
        if selected:
            whole[selected[0]] = Evidence(whole[selected[0]].views, selected[1], is_subject=True)
        return place(blocks_in(Body(reply)), project, whole | seen, rewriting=bool(selected))

    return placed
