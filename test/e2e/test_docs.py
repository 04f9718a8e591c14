"""The links between the pages of the manual."""

import re
import unittest

from harness import ROOT

FOLDERS = ("docs", "examples", "templates/probes", "test")


def anchors_of(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    headings = re.findall(r"^#+ (.*)", prose, re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Links(unittest.TestCase):
    def test_every_link_leads_to_a_file_and_a_heading_that_exist(self):
        pages = [
            ROOT / "README.md",
            *(page for name in FOLDERS for page in (ROOT / name).rglob("*.md")),
        ]
        links = [
            (page, link)
            for page in pages
            for link in re.findall(r"\]\(([^):\s]+)\)", page.read_text())
        ]
        self.assertGreater(len(links), 100)
        broken = []
        for page, link in links:
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.relative_to(ROOT)}: {link}")
        self.assertEqual(broken, [])
