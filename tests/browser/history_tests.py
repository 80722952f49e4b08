"""history_tests.py FABRIC_DIAG: what an administrator sees on the page that `history --html` writes."""

import json
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from chromium import Chromium

MARKUP = '<img src=x onerror="document.title=1">\x1b[31m'
scratch = tempfile.TemporaryDirectory()
FOLDER = Path(scratch.name)


def record(job):
    """Of 30 jobs. cn3 is slow in the last four, cn6 ages from the 20th on, and a cable is blamed once."""
    MBps = [1000] * 8
    findings = []
    if job >= 20:
        MBps[5] = 870
    if job >= 26:
        MBps[2] = 400
        findings.append({"id": "slow-node", "accused": "each-node", "nodes": "cn3", "device": "mlx5_0:1",
                         "severity": "fault", "summary": MARKUP})
    if job == 29:
        findings.append({"id": "slow-link", "cables": [MARKUP]})
        findings.append({"id": "transport-fallback", "settings": ["UCX_TLS"]})
    adapter = {"name": "mlx5_0:1", "model": "MT4129", "carried": True, "MBps": MBps}
    return {"format": 1, "data": {
        "job": str(job), "time": int(time.time()) - (30 - job) * 86400, "modules": [MARKUP], "findings": findings,
        "groups": [{"nodes": "cn[1-8]", "hardware": "kind", "MBps": MBps, "adapters": [adapter]}],
        "leaves": {"leaf1": "cn[1-4]", "leaf2": "cn[5-8]"}, "cables": {"leaf1:7-spine1:2": 1000}}}


def write_page(command):
    spool = FOLDER / "spool"
    spool.mkdir()
    spool.chmod(0o1733)
    for job in range(30):
        (spool / f"{job:02}").touch(0o600)
        (spool / f"{job:02}").write_text(json.dumps(record(job)))
    (FOLDER / "sinfo").touch(0o700)
    (FOLDER / "sinfo").write_text("#!/bin/sh\necho 'all|cn[1-9]|idle|idle|none'\n")
    (FOLDER / "config").touch(0o600)
    (FOLDER / "config").write_text(json.dumps({"prolog": {"slurm_bin_dir": str(FOLDER)},
                                               "history": {"spool": str(spool), "database": str(FOLDER / "db")}}))
    subprocess.run([command, "history", "--quiet", "--config", FOLDER / "config", "--html", FOLDER / "page.html"],
                   check=True)


class HistoryPage(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = Chromium()
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        self.browser.open(FOLDER / "page.html")

    def values(self, selector, expression="e.textContent"):
        """Of the matching elements that are on show."""
        return self.browser.evaluate(f"""[...document.querySelectorAll({json.dumps(selector)})]
            .filter(e => e.checkVisibility()).map(e => {expression})""")

    def click(self, selector):
        box = self.values(selector, "(e.scrollIntoView({block: 'center'}), e.getBoundingClientRect().toJSON())")[0]
        for event in ("mousePressed", "mouseReleased"):
            self.browser.call("Input.dispatchMouseEvent", type=event, button="left", clickCount=1,
                              x=box["x"] + box["width"] / 2, y=box["y"] + box["height"] / 2)
        self.browser.evaluate("new Promise(requestAnimationFrame)")

    def test_it_is_one_file_in_which_users_text_stays_text(self):
        self.click("#cluster .cell[title=cn3]")
        self.assertEqual(self.browser.seen("Runtime.exceptionThrown"), [])
        fetched = [event["request"]["url"] for event in self.browser.seen("Network.requestWillBeSent")]
        self.assertEqual([url for url in fetched[1:] if not url.startswith("data:")], [])
        self.assertEqual(self.values("img"), [])
        for place in ("#ranking", "#chosen", "#settings"):
            self.assertIn(MARKUP.replace("\x1b", "\\x1b"), self.values(place)[0])

    def test_the_ranking_and_the_picture_need_no_script(self):
        self.browser.open(FOLDER / "page.html", script=False, scheme="dark", width=400)
        self.assertEqual(self.values("#ranking a")[:2], ["cn3", "cn3/mlx5_0:1"])
        self.assertIn("blamed in 4 of 30 jobs", self.values("#ranking tr")[0])
        self.assertEqual(self.values("#cluster figcaption"), ["switch not known", "leaf1", "leaf2", "cables"])
        colours = dict(self.values("#cluster .cell", "[e.title, getComputedStyle(e).backgroundColor]"))
        self.assertEqual(len({colours[node] for node in ("cn1", "cn3", "cn6", "cn9")}), 4)
        self.assertEqual(self.values("#unmeasured p")[0], "cn9")
        self.assertLessEqual(self.browser.evaluate("document.documentElement.scrollWidth"), 400)

    def test_a_chosen_node_shows_its_trend_and_its_adapters(self):
        self.click("#cluster .cell[title=cn6]")
        self.assertEqual(self.values("#chosen h3"), ["cn6: slower", "cn6/mlx5_0:1: slower"])
        heights = self.values("#chosen section:first-child circle", "e.getBoundingClientRect().y")
        self.assertEqual(len(set(heights)), 2)
        self.assertEqual(heights.count(max(heights)), 10)
        self.assertEqual(heights[-1], max(heights))

    def test_the_ranking_and_the_search_lead_to_a_part(self):
        self.assertEqual(len(self.values("#ranking tr:first-child polyline, #fabrics polyline")), 2)
        self.click("#ranking tr:nth-child(2) a")
        self.assertEqual(self.values(".cell.chosen", "e.title"), ["cn3"])
        self.click("#find")
        self.browser.call("Input.insertText", text="leaf1:7-spine1:2")
        self.assertEqual(self.values("#chosen h3"), ["leaf1:7-spine1:2: unblamed"])
        self.assertEqual(len(self.values("#chosen polyline")), 1)


if __name__ == "__main__":
    with scratch:
        write_page(sys.argv[1])
        sys.exit(not unittest.main(argv=sys.argv[:1], exit=False).result.wasSuccessful())
