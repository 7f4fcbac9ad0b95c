"""The docs' `python`, `sh` and `toml` examples run as written."""

import re
import shlex
import shutil

import pytest
from sounds import ROOT, run
from typer.main import get_command

from meltrans.cli import app
from meltrans.training.config import Config, load_config

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    pattern = rf"```{language}\n(.*?)```"
    return [block for page in PAGES for block in re.findall(pattern, page.read_text(), re.DOTALL)]


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text().lower(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles}


@pytest.fixture(autouse=True)
def beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples(code):
    exec(code, {})


@pytest.mark.parametrize("line", re.findall(r"^meltrans .*", "".join(blocks("sh")), re.MULTILINE))
def test_commands(line):
    result = run(*shlex.split(line, comments=True)[1:])
    assert result.returncode == 0, result.stderr


def test_the_config_page_gives_every_default(tmp_path):
    (text,) = blocks("toml")
    (tmp_path / "c.toml").write_text(text)
    assert load_config(tmp_path / "c.toml") == Config()
    assert all(f"{key} = " in text for table in Config().model_dump().values() for key in table)


def test_the_command_page_gives_every_option():
    rows = re.findall(r"^\| \[`(\w+)(.*)", (ROOT / "docs/cli.md").read_text(), re.MULTILINE)
    assert {name: set(re.findall(r"--[\w-]+", rest)) for name, rest in rows} == {
        name: {p.opts[0] for p in command.params if p.opts[0].startswith("--")}
        for name, command in get_command(app).commands.items()
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_no_table_is_empty_or_swallows_the_next_line(page):
    assert not re.search(r"---\s?\|\n(?!\|)", page.read_text())
    assert not re.search(r"^\|.*\n[^|\n]", page.read_text(), re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        assert not anchor or anchor in anchors(linked), f"{target}#{anchor}"
