"""`report`, on a stored result of schema version 1, which every release must open, and on changed copies of it."""
import codecs
import csv
import json
import re
import unittest
from html.parser import HTMLParser

from harness import ROOT, SCHEMA, Case
from records import check_named, make_invalid, set_speed

STORED = ROOT / "tests/cli/version_1.json"
SPEED = json.loads(STORED.read_text())["ns_per_day"]


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts, self.open = [], set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}
        self.open += [tag] * (tag != "meta")

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.texts.append(data)


class Reports(Case):
    def write(self, name, speed=1, gpus=1, size=1, change=lambda result: None, **fields):
        """The stored result, on GPUs of its own, with `size` times its atoms and `speed` times its ns/day."""
        result = json.loads(STORED.read_text())
        result["input"]["atoms"] *= size
        result["input"]["tiles"][0] *= size
        rank = result["ranks"][0]
        result["ranks"] = [{**rank, "device": {**rank["device"], "gpu": True, "pci": f"0000:{n // 2:02}:00.0"}}
                           for n in range(2 * gpus)]
        set_speed(result, SPEED * speed)
        result.update(fields)
        change(result)
        (self.folder / f"{name}.json").write_text(json.dumps(result))

    def rows(self, arguments, status=0):
        self.out = self.finish(self.start(f"report {arguments} -csv table -html page"), status).stdout
        self.page = Page(self.text("page.html"))
        with open(self.folder / "table.csv", newline="", encoding="utf-8") as file:
            return {row["name"]: row for row in csv.DictReader(file)}

    def test_parts_of_a_card_count_as_gpus(self):
        def slice_cards(result):
            for number, rank in enumerate(result["ranks"]):
                rank["device"]["id"] = f"{rank['device']['pci']}/{number}"
        self.write("cards", gpus=2)
        self.write("slices", gpus=2, change=slice_cards)
        self.assertEqual([row["gpus"] for row in self.rows("cards.json slices.json").values()], ["2", "4"])

    def write_energy(self, name, gpu=None, cpu=None, node=None, covers=None):
        """The figures are in J/ns. Without `covers`, the result is as release 0.1.0 wrote it."""
        def meter(result):
            energy = result["energy"]
            energy["gpu"]["joules_per_ns"], energy["cpu"]["joules_per_ns"] = gpu, cpu
            energy["joules_per_ns"] = (gpu or 0) + (cpu or 0)
            if covers:
                energy.update(covers=covers, node={**energy["cpu"], "joules_per_ns": node})
        self.write(name, label=name, change=meter)

    def least_energy(self, files):
        """The headline's figure and remark, or None; and the titles of the tables of energy."""
        self.rows(files)
        texts = self.page.texts
        card = texts[texts.index("Least energy") + 1:][:2] if "Least energy" in texts else None
        self.assertEqual("energies are not comparable" in self.out, card is None)
        return card, [text[len("Metered: "):] for text in texts if text.startswith("Metered: ")]

    def test_only_energies_of_the_same_parts_are_ranked(self):
        self.write("unmetered")
        self.write_energy("old", gpu=3000, cpu=1000)
        self.write_energy("blind", cpu=500)
        self.write_energy("cray", gpu=4000, cpu=1000, node=7000, covers=["GPUs", "processors"])
        self.write_energy("apu", gpu=6000, node=6500, covers=["GPUs", "processors", "memory"])
        self.assertEqual(self.least_energy("old.json cray.json unmetered.json"),
                         (["4.00 kJ/ns", "old: old; GPUs, processors"], ["whole nodes", "GPUs, processors"]))
        self.assertEqual(self.least_energy("cray.json apu.json")[0], ["6.50 kJ/ns", "apu: apu; whole nodes"])
        card, tables = self.least_energy("old.json apu.json")
        self.assertEqual((card, sorted(tables)),
                         (None, ["GPUs, processors", "GPUs, processors, memory", "whole nodes"]))
        self.assertIsNone(self.least_energy("old.json blind.json")[0])
        rows = self.rows("blind.json apu.json")
        self.assertEqual([(row["joules_per_ns"], row["joules_cover"], row["node_joules_per_ns"])
                          for row in rows.values()],
                         [("500", "processors, without the GPUs", ""), ("6000", "GPUs, processors, memory", "6500")])

    def test_stored_result(self):
        SCHEMA.validate(json.loads(STORED.read_text()))
        (self.folder / "a.json").write_bytes(codecs.BOM_UTF8 + STORED.read_bytes().replace(b"\n", b"\r\n"))
        row = self.rows("a.json")["a"]
        self.assertEqual((float(row["ns_per_day"]), row["verdict"], row["joules_per_ns"]), (SPEED, "VALID", ""))
        self.assertNotIn("Warning", self.out)

    def test_results_of_release_0_1(self):
        """tests/cli/results holds what commit 8ac2771 wrote."""
        paths = sorted(STORED.with_name("results").glob("*.json"))
        stored = [json.loads(path.read_text()) for path in paths]
        for result in stored:
            SCHEMA.validate(result)
        records = sum((result if isinstance(result, list) else [result] for result in stored), [])
        self.assertEqual({record["software"]["commit"][:7] for record in records}, {"8ac2771"})
        rows = self.rows(" ".join(f"'{path}'" for path in paths))
        self.assertEqual([(name, row["verdict"], row["ranks"], row["case"]) for name, row in rows.items()],
                         [("ensemble_member", "VALID", "1", "1"), ("failed", "FAILED", "1", "1"),
                          ("invalid", "INVALID", "1", "2"), ("one_rank", "VALID", "1", "1"),
                          ("screening: node rank 0", "VALID", "1", "1"), ("screening: node rank 1", "VALID", "1", "1"),
                          ("three_ranks", "VALID", "3", "3")])
        self.assertEqual([float(row["ns_per_day"] or 0) for row in rows.values()],
                         [record["ns_per_day"] or 0 for record in records])
        self.assertRegex(self.out, r"\nfailed: failed: cannot write.*\ninvalid: wrong: forces.*\nScreening, .*: 2 ok\n")
        baseline = paths[0].with_name("one_rank.json")
        self.assertEqual(self.rows(f"'{baseline}' -baseline '{baseline}'")["one_rank"]["relative"], "1")

    def test_scaling(self):
        self.write("one")
        self.write("strong", gpus=4, speed=3)
        self.write("weak", gpus=8, size=8, speed=0.9)
        self.write("elsewhere", gpus=2, speed=2, label="another machine")
        rows = self.rows("one.json strong.json weak.json elsewhere.json")
        self.assertEqual([(row["gpus"], row["strong_efficiency"], row["weak_efficiency"]) for row in rows.values()],
                         [("1", "1", "1"), ("4", "0.75", ""), ("8", "", "0.9"), ("2", "", "")])
        for heading in "Speed", "Strong scaling over GPUs", "Weak scaling over GPUs", "Energy":
            self.assertIn(heading, self.page.texts)
        self.assertIn("Where the time goes on the devices", self.page.texts)
        self.assertIn("strong: 75 % efficiency", self.page.texts)

    def test_warnings(self):
        self.write("a")
        for change, words in (
            (lambda r: r["input"].update(sha256=64 * "0"), "(?s)Another input.*Warning: .*2 cases"),
            (lambda r: r["input"]["settings"].update(rcoulomb=0.7), r"(?s)rcoulomb = 0\.7.*Warning: .*2 cases"),
            (make_invalid, "Warning: .*not VALID"),
            (lambda r: r["software"].update(version="9.0"), "Warning: The releases"),
            (lambda r: r["window"].update(start="first_step"), "Warning: .*warm-up"),
            (lambda r: r["tuning"].update(grid=[8, 8, 8]), "Warning: Tuning has left b "),
            (lambda r: r["ranks"][1].update(warnings=["far_gpu"]), r"Warning: Placement.* b \(far_gpu\)"),
            (lambda r: make_invalid(r, rank=1),
             r"\nb: wrong: forces_rms is .* on rank 1 \(\S+ 0000:00:00\.0\)"),
        ):
            self.write("b", change=change)
            self.rows("a.json b.json")
            self.assertRegex(self.out, words)
            self.assertIn("Warnings", self.page.texts)

    def test_warnings_of_a_valid_result(self):
        self.write("a")

        def change(result):
            check_named(result, "drift").update(outcome="warning", value=1.5, limit=0.01)
            result["checks"].append({"name": "<new>", "outcome": "warning", "value": None, "limit": None})
        self.write("b", change=change)
        rows = self.rows("a.json b.json")
        self.assertEqual([(row["verdict"], row["warnings"]) for row in rows.values()],
                         [("VALID", ""), ("VALID", "drift, <new>")])
        self.assertRegex(self.out, r"\nb .* VALID +drift, <new>\n")
        sentence = ("The verdict has a warning in 1 of 2 results, such as b: drift is 1.5, over its limit of 0.01; "
                    "<new>.")
        self.assertIn(sentence, self.out)
        self.assertLessEqual({sentence, "drift, <new>"}, set(self.page.texts))

    def test_acceptance(self):
        self.write("reference")
        self.write("near", speed=0.96)
        self.write("far", speed=0.94)
        self.write("wrong", speed=2, change=make_invalid)
        self.write("failed", verdict="FAILED", ns_per_day=None, error="no luck")
        self.write("other", size=2, speed=2)
        for name, more, status, finding in (("near", "", 0, "ok"), ("far", "", 4, "slow"),
                                            ("far", "-tolerance 7", 0, "ok"), ("wrong", "", 3, "wrong"),
                                            ("failed", "", 2, "failed"), ("other", "", 3, "not comparable")):
            rows = self.rows(f"near.json {name}.json -baseline reference.json {more}", status)
            self.assertEqual(rows[name]["finding"], finding)
        self.fails("report near.json -baseline wrong.json", 1, "baseline.*VALID")

    def test_names_stay_text(self):
        markup, formula = '<script>alert("&lt;")</script>', '=HYPERLINK("x","a,b")'

        def change(result):
            result["input"]["title"] = markup
            result["ranks"][0].update(host=formula, timings={"host": [{"name": markup, "seconds": 1}], "device": []})
            result["ranks"][0]["device"]["name"] = markup
        self.write("<i>", change=change, label="\t@a\x1b[2J\nb")
        self.write("@b", change=change, gpus=2, label="\t@a\x1b[2J\nb")
        rows = self.rows("'<i>.json' @b.json")
        self.assertEqual([rows["'@b"][key] for key in ("title", "host", "label")], [markup, "'" + formula, "?@a?[2J?b"])
        self.assertNotIn("\x1b", self.out)
        self.assertIn(markup, self.page.texts)
        self.assertFalse({"script", "i"} & set(self.page.tags) or {"src", "href"} & self.page.attributes)

    def test_many_results(self):
        for n in range(500):
            self.write(str(n), speed=1 - n / 1000, label=f"machine {n}")
        self.assertEqual(len(self.rows(" ".join(self.names()))), 500)
        self.assertEqual(self.page.tags.count("circle"), 500)
        self.assertLessEqual({f"machine {n}" for n in range(500)}, set(self.page.texts))
        self.assertLess(self.page.tags.count("svg"), 50)

    def test_bad_files(self):
        self.fails("report absent.json", 1, r"absent\.json: No such file")
        (self.folder / "a.json").write_bytes(STORED.read_bytes()[:500])
        self.fails("report a.json -html page", 1, r"a\.json is not JSON.*line \d+")
        for fields, cause in (({"schema_version": 2}, "schema_version 2"), ({"ns_per_day": "12"}, "ns_per_day"),
                              ({"verdict": "fine"}, "verdict"), ({"input": {}}, "not a result"),
                              ({"ranks": [1]}, "not a result"), ({"ranks": []}, "threads")):
            self.write("a", **fields)
            self.fails("report a.json -html page", 1, cause)
        self.assertEqual(self.names(), ["a.json"])

    def test_damaged_files_among_others(self):
        self.write("a")
        self.write("d", speed=0.5)
        (self.folder / "b.json").write_bytes(STORED.read_bytes()[:500])
        (self.folder / "c.json").write_text(f"[{STORED.read_text()}, 1]")
        for more in "", "-baseline a.json":
            self.assertEqual(set(self.rows(f"a.json b.json c.json d.json {more}", 1)) - {"baseline"}, {"a", "d"})
            self.assertRegex(self.out, r"\nLeft out: b\.json is not JSON.*\nLeft out: c\.json is not a result")
            self.assertRegex("\n".join(self.page.texts), r"Files left out\s+b\.json is not JSON.*\s+c\.json is not")
        self.fails("report a.json b.json c.json -quiet", 1, r"^b\.json is not JSON.*; c\.json is not a result")
        self.fails("report b.json c.json", 1, r"^b\.json is not JSON.*; c\.json is not a result")

    def after(self, text, count=1):
        """The texts of the page that follow this one."""
        texts = [text for text in self.page.texts if text.strip()]
        return texts[texts.index(text) + 1:][:count]

    def test_fastest_of_each_case(self):
        self.write("small", label="A")
        self.write("wrong", speed=2, verdict="INVALID",
                   change=lambda r: r["checks"][0].update(outcome="failed", value=2 * r["checks"][0]["limit"]))
        self.write("large", size=8, speed=0.5, label="B")
        self.rows("wrong.json small.json")
        self.assertEqual(self.after("Fastest valid run", 2), [f"{SPEED:.2f} ns/day", "A: small"])
        self.rows("wrong.json large.json small.json")
        self.assertRegex("|".join(self.after("Result", 10)),
                         rf"^{SPEED:.2f} ns/day\|1 of 2 valid\|Case 1\|.*\|A: small\|"
                         rf"{SPEED / 2:.4f} ns/day\|1 of 1 valid\|Case 2\|.*\|B: large$")

    def test_repeats(self):
        for name, speed, label, flag in (("a", 0.9, "A", "-v"), ("b", 1, "A", "-v"), ("c", 1.3, "A", "-v"),
                                         ("d", 2, "B", "-v"), ("e", 2, "A", "-nooverlap")):
            self.write(name, speed=speed, label=label, command=["halyard", "mdrun", "-json", name, flag])
        self.rows("a.json b.json c.json d.json e.json")
        self.assertIn(f"\n\nc, b, a: 3 repeats from {0.9 * SPEED:.2f} to {1.3 * SPEED:.2f} ns/day, "
                      f"with a median of {SPEED:.2f} and a spread of 40.0%\n", self.out)
        self.assertEqual(self.after("spread 40.0%", 3), ["VALID", "A", "c, b, a"])

    def test_ensembles(self):
        for name, index, speed in ("a", 0, 1), ("b", 1, 0.5), ("c", 0, 0.25):
            self.write(name, speed=speed, size=1 + index, member={"name": name, "index": index, "count": 2})
        self.rows("a.json b.json c.json")
        self.assertRegex(self.out, rf"\na, b: an ensemble of 2 .* total of {1.5 * SPEED:.2f} ns/day\nc: .* no total")
        self.assertEqual(self.after("Ensemble", 3), [f"{1.5 * SPEED:.2f} ns/day", "VALID", "a, b"])

    def test_no_two_series_of_a_figure_share_a_colour(self):
        for n in range(20):
            self.write(str(n), gpus=1 + n % 2, label=f"machine {n // 2}")
        self.rows(" ".join(self.names()))
        figures = [re.findall(r'<span class="(c\d)">machine', part)
                   for part in self.text("page.html").split("<figure>")]
        self.assertEqual([(len(hues), len(set(hues))) for hues in figures[1:]], [(7, 7), (3, 3)])

    def test_needs_no_mpi(self):
        self.succeeds(f"report '{STORED}'", OMPI_MCA_pml="absent")


if __name__ == "__main__":
    unittest.main()
