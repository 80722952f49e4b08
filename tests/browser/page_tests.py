"""page_tests.py SAMPLE_REPORTS: what a reader sees in report.html, and what a script finds in report.json."""

import base64
import itertools
import json
import math
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import jsonschema
from chromium import Chromium

SAMPLES = "healthy faulty switch cable cables hung watched watched-many two env table awkward medium nccl".split()
SCHEMA = json.loads((Path(__file__).parents[2] / "etc/report.schema.json").read_text())
scratch = tempfile.TemporaryDirectory()
FOLDER = Path(scratch.name)


def report_json(sample):
    return json.loads((FOLDER / f"step-{sample}/report.json").read_text(encoding="utf-8"))


def lightness(pixel):
    return 0.3 * pixel[0] + 0.6 * pixel[1] + 0.1 * pixel[2]


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = Chromium()
        cls.addClassCleanup(cls.browser.close)

    def open(self, sample, **options):
        self.browser.open(FOLDER / f"step-{sample}/report.html", **options)

    def texts(self, selector):
        """Of the matching elements that are on show."""
        return self.browser.evaluate(f"""[...document.querySelectorAll({json.dumps(selector)})]
            .filter(e => e.checkVisibility()).map(e => e.textContent)""")

    def pixel(self, row, column):
        return self.browser.evaluate(f"""[...document.querySelector('#bandwidth canvas')
            .getContext('2d').getImageData({column}, {row}, 1, 1).data]""")

    def point_at(self, row, column, lines, click=False):
        """Moves the mouse to a cell of the bandwidth map, and returns the tooltip."""
        box = self.browser.evaluate("""{ const canvas = document.querySelector('#bandwidth canvas');
            canvas.scrollIntoView(); canvas.getBoundingClientRect().toJSON() }""")
        # The middle of a whole pixel, as a mouse gives it.
        place = {
            "x": round(box["x"] + box["width"] * (column + 0.5) / lines),
            "y": round(box["y"] + box["height"] * (row + 0.5) / lines),
        }
        self.browser.call("Input.dispatchMouseEvent", type="mouseMoved", **place)
        for event in ("mousePressed", "mouseReleased") if click else ():
            self.browser.call("Input.dispatchMouseEvent", type=event, button="left", clickCount=1, **place)
        return "".join(self.texts(".tooltip"))

    def test_every_page_loads_without_errors_or_other_files(self):
        for sample in SAMPLES:
            with self.subTest(sample):
                self.open(sample)
                self.assertEqual(self.texts("h1 .badge"), [report_json(sample)["verdict"].upper()])
                self.assertEqual(self.browser.seen("Runtime.exceptionThrown"), [])
                self.assertEqual([e for e in self.browser.seen("Log.entryAdded") if e["entry"]["level"] == "error"], [])
                fetched = [event["request"]["url"] for event in self.browser.seen("Network.requestWillBeSent")]
                self.assertEqual([url for url in fetched[1:] if not url.startswith("data:")], [])

    def test_first_screen_has_the_findings_and_the_broken_layer_without_script(self):
        self.open("faulty", script=False)
        self.assertEqual(self.texts(".finding h3"), [f["summary"] for f in report_json("faulty")["findings"]])
        self.assertEqual(self.texts(".exclude code"), ["--exclude='node[2-3,7]'"])
        self.assertEqual(self.texts(".path .broken .layer"), ["Device"])
        self.assertLess(self.browser.evaluate("document.querySelector('.exclude').getBoundingClientRect().bottom"), 800)
        self.assertEqual(self.texts("canvas"), [])

    def test_a_hang_marks_mpi_and_draws_no_map(self):
        self.open("hung")
        self.assertEqual(self.texts(".path .broken .layer"), ["MPI"])
        self.assertEqual(self.texts(".path .unknown b"), ["not measured"] * 2)
        self.assertEqual(self.texts("canvas"), [])

    def shade(self, track, node, minute):
        """Of the whole run's cell that is under that point: 0 for none, 1 for the darkest."""
        return self.browser.evaluate(f"""{{
            const track = document.querySelector('#whole-run .{track}');
            track.scrollIntoView();
            const label = [...track.querySelectorAll('.node')].find(e => e.textContent == '{node}');
            const row = label.getBoundingClientRect(), cells = track.querySelector('.cells').getBoundingClientRect();
            const cell = document.elementFromPoint(cells.x + cells.width * {minute} / 60, row.y + row.height / 2);
            Number(getComputedStyle(cell).strokeOpacity) * (cell.parentNode.matches('.cells') ? 1 : NaN) }}""")

    def test_the_timeline_shows_who_waited_and_marks_when_it_began(self):
        for sample, other in (("watched", "node1"), ("watched-many", "node4 +10")):
            with self.subTest(sample):
                self.open(sample, script=False)
                self.assertEqual(self.texts("#whole-run .waiting .blamed"), ["node2", "node3"])
                self.assertGreater(self.shade("waiting", other, 40), 0.8)
                self.assertLess(self.shade("waiting", other, 20), 0.3)
                self.assertLess(self.shade("waiting", "node3", 40), 0.3)
                self.assertGreater(self.shade("traffic", other, 20), 3 * self.shade("traffic", other, 40))
                self.assertGreater(self.shade("errors", "node2", 45.25), 0.8)
                self.assertLess(self.shade("errors", "node3", 45.25), 0.1)
                places = self.browser.evaluate("""{
                    const cells = document.querySelector('#whole-run .cells').getBoundingClientRect();
                    [...document.querySelectorAll('#whole-run .event path')]
                        .map(e => Math.round(60 * (e.getBoundingClientRect().x - cells.x) / cells.width)) }""")
                self.assertEqual(places, [30, 45])
                self.assertIn("straggler at 30 min: the others wait for <rank> 2", self.texts("#whole-run li"))
                self.assertEqual(self.texts("#last-minutes .tick")[0], "55 min")
                self.assertEqual(self.texts("#last-minutes .event"), [])

    def test_faults_stand_out_in_lightness_and_health_is_even(self):
        for scheme in ("light", "dark"):
            with self.subTest(scheme):
                self.open("faulty", scheme=scheme)
                healthy = [lightness(self.pixel(0, column)) for column in (1, 2, 5, 9, 12, 15)]
                self.assertLess(max(healthy) - min(healthy), 6)
                slow_node, slow_pair, cut, unmeasured = (self.pixel(*c) for c in ((6, 0), (2, 10), (1, 13), (15, 0)))
                self.assertGreater(abs(lightness(slow_node) - healthy[0]), 100)
                self.assertGreater(math.dist(slow_pair, self.pixel(10, 2)), 100)
                self.assertGreater(math.dist(cut, slow_node), 100)
                self.assertEqual((cut[3], unmeasured[3]), (255, 0))

    def test_blame_and_switches_are_marked(self):
        self.open("faulty")
        self.assertEqual(self.texts("#bandwidth text.blamed"), ["node7", "node7"])
        self.assertEqual(len(self.texts("#bandwidth .mark")), 3)
        labels = self.texts("#bandwidth .overlay text:not(.name)")
        self.assertEqual(labels, ["switch1", "switch2", "switch3", "switch4"])

    def test_the_bad_cable_joins_its_two_switches_and_no_label_covers_another(self):
        for sample, spine, port, labels in (("cable", "switch8", 8, 8), ("cables", "switch70", 40, 2)):
            with self.subTest(sample):
                self.open(sample)
                self.assertEqual(self.texts(".wiring figcaption"), [f"Marked: switch2 port {port} to {spine} port 2"])
                boxes = """[...document.querySelectorAll('.wiring %s')].map(e => e.getBoundingClientRect().toJSON())"""
                (cable,), ends, texts = (self.browser.evaluate(boxes % part) for part in (".bad", ".end rect", "text"))
                middles = sorted(end["x"] + end["width"] / 2 for end in ends)
                self.assertLess(math.dist(middles, (cable["left"], cable["right"])), 6)
                self.assertGreaterEqual(len(texts), labels)
                for one, other in itertools.combinations(texts, 2):
                    self.assertTrue(
                        one["right"] <= other["left"] or other["right"] <= one["left"]
                        or one["bottom"] <= other["top"] or other["bottom"] <= one["top"]
                    )
                self.assertGreater(min(text["height"] for text in texts), 10)

    def test_the_map_is_ordered_by_leaf_and_a_cable_blames_no_node(self):
        self.open("cable")
        self.assertIn("node5 \u2192 node2", self.point_at(1, 4, 16))
        self.assertEqual(self.texts("#bandwidth text.blamed"), [])

    def test_hover_gives_the_pair_and_its_values(self):
        self.open("faulty")
        self.assertEqual(
            self.point_at(2, 10, 16), "node3 \u2192 node11\n8,330 MB/s (70% of median)\n1.60 us (100% of median)"
        )
        self.assertEqual(self.point_at(1, 13, 16), "node2 \u2192 node14\nunreachable")
        self.assertEqual(self.point_at(15, 0, 16), "node16 \u2192 node1\nnot measured")
        self.assertEqual(self.point_at(4, 4, 16), "")

    def test_one_slow_pair_survives_shrinking_and_a_click_zooms_to_it(self):
        self.open("medium")  # 300 nodes, two to a pixel
        self.assertGreater(math.dist(self.pixel(18, 90), self.pixel(18, 91)), 100)
        self.assertIn("node37 \u2192 node181\n8,330", self.point_at(18, 90, 150, click=True))
        self.assertIn("node37 \u2192 node181\n8,330", self.point_at(19, 19, 38))
        self.assertIn("node38 \u2192 node181\n", self.point_at(20, 19, 38))
        self.browser.evaluate("document.querySelector('#latency button').click()")
        self.assertEqual(self.texts(".map button"), [])
        self.assertIn("node37 \u2192 node181", self.point_at(18, 90, 150))

    def test_two_nodes_show_their_values_in_the_cells(self):
        self.open("two")
        rows = (FOLDER / "step-two/mpi-fabric-probe.tsv").read_text().splitlines()[-2:]
        measured = [f"{round(float(row.split()[5]), -2):,.0f} MB/s" for row in rows]
        self.assertEqual(self.texts("#bandwidth .reading"), measured)

    def test_node_picture_places_ranks_and_the_adapter_in_use(self):
        self.open("healthy")
        self.assertEqual(len(self.texts(".socket")), 2)
        self.assertEqual(self.texts(".core.bound"), [rank for rank in "0123" for _ in range(6)])
        self.assertIn("NUMA 1", self.texts(".domain:has(.adapter.used) > small")[0])

    def test_search_filters_the_environment_by_name_and_value(self):
        self.open("faulty")
        for typed, names in (("ucx_", ["UCX_RNDV_THRESH", "UCX_TLS"]), ("UCX_TLS=rc", ["UCX_TLS"]), ("(", [])):
            self.browser.evaluate("{ const box = document.querySelector('#search'); box.focus(); box.select() }")
            self.browser.call("Input.insertText", text=typed)
            self.assertEqual(self.texts("#environment th"), names)

    def test_users_text_stays_text(self):
        self.open("awkward")
        self.assertIn("<i id=planted>", self.point_at(2, 10, 16))
        self.assertIn("</script></pre></title><!--<i id=planted>{0}&amp;", self.texts(".finding h3")[0])
        self.assertEqual(self.browser.evaluate("document.querySelectorAll('#planted').length"), 0)
        self.assertEqual(len(self.texts("footer")), 1)

    def test_a_phone_needs_no_sideways_scrolling(self):
        self.open("faulty", width=380)
        self.assertEqual(self.browser.evaluate("document.documentElement.scrollWidth"), 380)

    def test_a_dark_page_prints_light(self):
        self.open("faulty", scheme="dark")
        self.browser.evaluate("""addEventListener('beforeprint', () => { window.printed =
            [...document.querySelector('canvas').getContext('2d').getImageData(1, 0, 1, 1).data] })""")
        self.assertTrue(base64.b64decode(self.browser.call("Page.printToPDF")["data"]).startswith(b"%PDF"))
        self.assertGreater(lightness(self.browser.evaluate("window.printed")), 200)
        self.assertLess(lightness(self.pixel(0, 1)), 100)

    def test_index_links_to_each_step(self):
        self.browser.open(FOLDER / "index.html")
        links = self.browser.evaluate("[...document.links].map(link => link.href)")
        self.assertCountEqual(links, [(FOLDER.resolve() / f"step-{s}/report.html").as_uri() for s in SAMPLES])
        self.assertEqual(self.texts("h1 .badge"), ["FAULT"])


def members(value, schema, described, found, undescribed):
    """Walks a report beside the schema. A member is named by its name and its object's schema."""
    if "$ref" in schema:
        schema = SCHEMA["$defs"][schema["$ref"].split("/")[-1]]
    for item in value if isinstance(value, list) else ():
        members(item, schema["items"], described, found, undescribed)
    if isinstance(value, dict):
        properties = schema.get("properties", {})
        described.update((id(schema), name) for name in properties)
        for name, item in value.items():
            found.add((id(schema), name))
            if inner := properties.get(name, schema.get("additionalProperties")):
                members(item, inner, described, found, undescribed)
            else:
                undescribed.add(name)


class Schema(unittest.TestCase):
    validator = jsonschema.Draft202012Validator(SCHEMA)

    def test_reports_are_valid(self):
        self.validator.check_schema(SCHEMA)
        for sample in SAMPLES:
            with self.subTest(sample):
                self.validator.validate(report_json(sample))

    def test_reports_have_exactly_the_members_that_it_describes(self):
        described, found, undescribed = set(), set(), set()
        for sample in SAMPLES:
            members(report_json(sample), SCHEMA, described, found, undescribed)
        self.assertEqual(undescribed, set(), "add these to etc/report.schema.json")
        self.assertEqual({name for _, name in described - found}, set(), "published names must stay")

    def test_it_refuses_what_breaks_the_contract(self):
        for name, spoil in {
            "verdict": lambda report: report.update(verdict="fine"),
            "coverage": lambda report: report["coverage"].pop("pairs_total"),
            "switch": lambda report: report["findings"][0].pop("switch"),
        }.items():
            with self.subTest(name):
                report = report_json("switch")
                spoil(report)
                self.assertFalse(self.validator.is_valid(report))


if __name__ == "__main__":
    with scratch:
        subprocess.run([sys.argv[1], FOLDER, *SAMPLES], check=True)
        result = unittest.main(argv=sys.argv[:1], exit=False).result
    failed = {getattr(test, "test_case", test).id() for test, _ in result.failures + result.errors}
    print(f"{max(0, result.testsRun - len(failed))} passed, {len(failed)} failed")
    sys.exit(1 if failed else 0)
