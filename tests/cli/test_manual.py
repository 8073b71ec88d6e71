import re
from pathlib import Path

import pytest

from tests.manual import agrees, check_examples, examples_of, roughly

ROOT = Path(__file__).parents[2]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [page for page in MANUAL if any(examples_of(page))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page_shows_what_its_commands_print(page, tmp_path):
    check_examples(page, tmp_path)


def test_a_page_that_is_out_of_date_would_be_noticed():
    assert agrees("a  ~0.54 ██ ...\nb 0.1", "a 0.5712 █▏ c d\nb 0.1")
    for printed in ("a 0.61 c\nb 0.1", "a 0.54 c\nb 0.11", "b 0.54 c\na 0.1", ""):
        assert not agrees("a ~0.54 ...\nb 0.1", printed)
    assert agrees(roughly("8 Allergy 0.4422"), "7 Allergy 0.46")
    assert not agrees(roughly("8 Allergy 0.4422"), "8 Allergy 0.51")


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / (name or page.name)
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


def test_every_link_in_the_manual_resolves():
    assert [(page.name, link) for page in MANUAL for link in broken_links(page)] == []


def test_a_broken_link_would_be_noticed(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# What `a` does\n[1](#what-a-does) [2](a.md#gone) [3](b.md) [4](a.md)")
    assert list(broken_links(page)) == ["a.md#gone", "b.md"]
