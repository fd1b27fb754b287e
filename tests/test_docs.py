"""The manual says what the code declares."""

import re
from dataclasses import fields
from pathlib import Path

import prelight
from prelight.core.settings import Settings

ROOT = Path(__file__).parents[1]


def row(declared):
    about, default = declared.metadata["about"], declared.default
    values = ", ".join(about.choices) or {bool: "on, off", str: "text"}.get(type(default))
    values = values or f"{about.low:.0f} to {about.high:.0f}"
    return f"| `{declared.name}` | {about.label} | `{default!r}` | {values} | {about.help} |"


def test_the_table_of_settings_is_the_declaration():
    rows = re.findall(r"^\| `.*", (ROOT / "docs/settings.md").read_text(), re.MULTILINE)
    assert rows == [row(declared) for declared in fields(Settings)]


def test_the_python_page_names_all_that_is_public():
    page = (ROOT / "docs/python.md").read_text()
    assert not [
        name for name in prelight.__all__ if not re.search(rf"^## {name}$|`{name}`", page, re.MULTILINE)
    ]


def test_every_link_leads_to_a_file():
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    links = [
        page.parent / to for page in pages for to in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    ]
    assert links and not [link for link in links if not link.exists()]
