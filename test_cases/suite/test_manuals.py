"""Each example in the docs shows what its command prints, and each link leads somewhere."""

import os
import re
import shutil

from test_cases.suite.support import ROOT, ScratchTest, type_in

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("extras/**/*.md")]
# Windows has none of these, nor the files that the examples make with them.
UNIX_TOOLS = re.compile(r"\b(cat|grep|head|printf|sed) | (orders|drivers)\.csv")


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


class Manuals(ScratchTest):
    runs_apart = True

    def test_every_link(self):
        links = [(p, to) for p in PAGES for to in re.findall(r"\]\((\S+?)\)", p.read_text("utf-8"))]
        self.assertGreater(len(links), 50)
        for page, link in links:
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            self.assertTrue(target.exists() and (not anchor or anchor in anchors(target)), link)

    def test_every_example(self):
        unneeded = shutil.ignore_patterns(".*", "suite", "__pycache__", "build", "*venv*")
        shutil.copytree(ROOT, "clone", ignore=unneeded)
        text = "".join(page.read_text("utf-8") for page in PAGES)
        blocks = "".join(re.findall(r"(?s)```console\n(.*?)```", text))
        examples = re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", blocks)
        self.assertGreater(len(examples), 15)
        for command, shown in examples:
            if os.name == "nt" and UNIX_TOOLS.search(command):
                continue
            printed = type_in(command, cwd="clone")
            parts = map(re.escape, re.split(r"(?m)^\.\.\.\n", shown))
            self.assertRegex(printed, r"\A" + r"(?:.*\n)*".join(parts) + r"\Z", command)

    def test_every_message_that_the_desk_looks_up_is_one_of_ours(self):
        source = "".join(path.read_text("utf-8") for path in ROOT.glob("extras/**/*.py"))
        page = (ROOT / "extras/dispatch/live/RECOVERY.md").read_text("utf-8")
        cells = re.findall(r"(?m)^\| (`.*?) \|", page)
        self.assertGreater(len(cells), 15)
        messages = re.findall("`(.*?)`", "".join(cells))
        self.assertEqual([each for each in messages if each not in source], [])
