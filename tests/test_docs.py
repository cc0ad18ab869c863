"""The examples of the manual and of the docstrings, run as they are printed, and the manual's links."""

import doctest
import inspect
import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import treeforge

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}
# The other pages' examples need a cluster, a server or a model of the reader's own.
COMPLETE = "README causal explaining imputing isolation out-of-bag reference sampling survival tables"
PUBLIC = {name: getattr(module, name) for module in (treeforge, treeforge.explain) for name in module.__all__}


def read(path):
    return path.read_text(encoding="utf-8")


@pytest.mark.filterwarnings("error::treeforge.DataWarning")
@pytest.mark.parametrize("page", COMPLETE.split())
def test_the_examples_print_what_their_comments_say(page):
    code = "\n".join(re.findall(r"^```python\n(.*?)^```", read(PAGES[f"{page}.md"]), re.DOTALL | re.MULTILINE))
    printed = {}

    def record(*values):
        printed[inspect.currentframe().f_back.f_lineno] = " ".join(map(str, values))

    plt.switch_backend("agg")
    exec(code, {"print": record})
    plt.close("all")
    assert printed
    for number, line in enumerate(code.splitlines(), 1):
        if promise := re.fullmatch(r"print\(.*\)  # (.*)", line):
            assert printed[number] == promise[1]


@pytest.mark.parametrize("name", [name for name, item in PUBLIC.items() if ">>>" in item.__doc__])
def test_the_example_in_a_docstring_gives_what_it_shows(name):
    example = doctest.DocTestParser().get_doctest(PUBLIC[name].__doc__, {name: PUBLIC[name]}, name, None, None)
    assert doctest.DocTestRunner(verbose=False).run(example).failed == 0


def list_anchors(path):
    headings = re.findall(r"^#+ (.*)", read(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", sorted(PAGES))
def test_every_link_leads_somewhere(page):
    def is_dead(file, anchor):
        target = PAGES[page].parent / (file or page)
        return not target.exists() or (anchor and anchor not in list_anchors(target))

    assert [link for link in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", read(PAGES[page])) if is_dead(*link)] == []
