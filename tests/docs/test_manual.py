import re

import pytest

from ampersat.settings.layers import merge, user_layer
from scripts.reference import DOCS, pages

PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]


def test_the_made_parts_are_up_to_date():
    assert [path.name for path, text in pages() if path.read_text("utf-8") != text] == [], "run ./dev docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    assert set(re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text("utf-8"))) == {page.name for page in PAGES[1:]}


def test_every_example_of_settings_is_accepted(home):
    examples = [block for page in PAGES for block in re.findall(r"(?s)```toml\n(.*?)```", page.read_text("utf-8"))]
    home.mkdir()
    for example in examples:
        (home / "config.toml").write_text(example)
        assert merge(user_layer()).notices == ()
    assert examples
