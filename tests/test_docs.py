import re

import pytest

from pitap.settings import Settings
from pitap.settings.layers import overlay
from tests.support.references import pages
from tests.support.settings import parse
from tests.support.world import REPOSITORY

PAGES = [REPOSITORY / "README.md", REPOSITORY / "certs/README.md", *sorted(REPOSITORY.glob("docs/*.md"))]


def test_the_references_are_current():
    for path, text in pages():
        assert path.read_text() == text, "Run: python -m tests.support.references"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_the_example_settings_load_whole():
    own, project = (
        parse((REPOSITORY / f"config/{name}.toml").read_text(), name) for name in ("settings", "project")
    )
    assert own.model_fields_set
    assert overlay(Settings(), project)[1:] == (["tier", "verbosity"], [])
