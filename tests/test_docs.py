"""The manual's links lead somewhere, and the commands that it shows exist."""

import re
from importlib import import_module
from pathlib import Path

import click

from portal.cli import IN_INSTALLATION, STANDALONE

ROOT = Path(__file__).parent.parent
PAGES = {page: page.read_text() for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])}

FENCED = re.compile(r"^ *```.*?^ *```", re.MULTILINE | re.DOTALL)
INLINE = re.compile(r"`([^`]+)`")
LINK = re.compile(r"\]\((?![a-z]+:)([^)#\s]*)(?:#([^)\s]+))?\)")
# Where a shell would take it for a program, and up to the end of that command.
INVOCATION = re.compile(r"(?:^ *|bin/|exec web |\$ |[|&;] )dropless +([a-z][^\n|&;#>]*)", re.MULTILINE)


def anchors(text):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)", FENCED.sub("", text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def dead_links(page, text):
    for path, anchor in LINK.findall(INLINE.sub("", FENCED.sub("", text))):
        target = (page.parent / path).resolve() if path else page
        if not target.exists():
            yield path
        elif anchor and anchor not in anchors(PAGES.get(target, "")):
            yield f"{path}#{anchor}"


def command_named(name):
    return import_module(f"portal.commands.{name.replace('-', '_')}").command


def options_of(command):
    return {"--help", *(name for each in command.params for name in (*each.opts, *each.secondary_opts))}


def unknown_commands(text):
    spans = [" ".join(span.split()) for span in INLINE.findall(FENCED.sub("", text))]
    for line in INVOCATION.findall("\n".join([*FENCED.findall(text), *spans]).replace("\\\n", " ")):
        name, *words = line.split()
        if name not in STANDALONE | IN_INSTALLATION:
            yield name
            continue
        command = command_named(name)
        if isinstance(command, click.Group) and words and not words[0].startswith("-"):
            if words[0] not in command.commands:
                yield f"{name} {words[0]}"
                continue
            command = command.commands[words[0]]
        given = (word.partition("=")[0] for word in words if re.match("--?[a-z]", word))
        yield from (f"{name} {option}" for option in given if option not in options_of(command))


def test_every_relative_link_and_anchor_resolves():
    assert [(page.name, link) for page, text in PAGES.items() for link in dead_links(page, text)] == []


def test_every_command_and_option_that_is_shown_exists():
    assert [(page.name, each) for page, text in PAGES.items() for each in unknown_commands(text)] == []


def test_the_tables_of_commands_and_options_match_the_command_line():
    def table(page, heading):
        return PAGES[ROOT / "docs" / page].partition(heading)[2].partition("\n\n")[0]

    rows = [row.split("|")[1:3] for row in table("running.md", "| Command | Purpose |").splitlines()[2:]]
    listed = {span.split()[0]: purpose for names, purpose in rows for span in INLINE.findall(names)}
    assert listed.keys() == (STANDALONE | IN_INSTALLATION).keys()
    listed["apply"] += table("automation.md", "| Option | Meaning |")
    for name, said in listed.items():
        assert set(re.findall("`(--[a-z-]+)", said)) <= options_of(command_named(name)), name


def test_faults_in_a_page_are_noticed():
    text = (
        "[a](gone.md) [b](api.md#gone) [c](api.md#rate-limit) `dropless launch` `dropless keys lose`\n"
        "```sh\n.venv/bin/dropless serve --port 1 --colour\n```"
    )
    assert list(dead_links(ROOT / "docs/lab.md", text)) == ["gone.md", "api.md#gone"]
    assert list(unknown_commands(text)) == ["serve --colour", "launch", "keys lose"]
