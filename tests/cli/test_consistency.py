"""Results that can be checked: what they record, and what `report` makes of those that were edited."""
import copy
import hashlib
import json
import os
import platform
import shutil
import subprocess
import unittest

from harness import ROOT, Case
from records import check_named, make_invalid, seal, set_speed

OLD = json.loads((ROOT / "tests/cli/results/one_rank.json").read_text())


def source_hash(root):
    kinds = {".c", ".cpp", ".h", ".html", ".css", ".cmake", ".tpr", ".energy"}
    names = ["CMakeLists.txt"] + [str(path.relative_to(root)) for folder in ("src", "cmake", "inputs")
                                  for path in (root / folder).rglob("[!.]*") if path.suffix in kinds]
    listing = subprocess.run(["sha256sum", *sorted(names)], cwd=root, check=True, capture_output=True).stdout
    return hashlib.sha256(listing).hexdigest()


class Consistency(Case):
    def write(self, name, result, change=lambda result: None):
        result = copy.deepcopy(result)
        change(result)
        (self.folder / f"{name}.json").write_text(json.dumps(result))

    def against_baseline(self, status, flags=""):
        return self.finish(self.start(f"report a.json -baseline base.json {flags}"), status).stdout

    def test_a_new_result(self):
        self.succeeds("screen -case water -nsteps 2 -tolerance 99.999 -json two", ranks=2)
        self.succeeds("mdrun -case water -nsteps 2 -json new", UCX_TLS="tcp", OMP_TOKEN="secret", TOKEN="secret")
        new, source = self.result("new.json"), source_hash(ROOT)
        software = new["software"]
        self.assertEqual(len({result["run_id"] for result in [new, *self.result("two.json")]}), 3)
        self.assertEqual(software["source_sha256"], source)
        self.assertRegex(self.succeeds("--version").stdout, rf"\AHalyard [\d.]+\nSource: SHA-256 {source}\b")
        self.assertRegex(self.text("md.log"), rf"\AThis is Halyard .*\nSource: SHA-256 {source}\b")
        self.assertIn("-fno-math-errno", software["compiler_flags"])
        self.assertIn(platform.release(), software["kernel"])
        self.assertRegex(" ".join(software["libraries"]), r"\blibfftw3f\.so\.3\.\d")
        self.assertEqual(new["environment"]["UCX_TLS"], "tcp")
        self.assertNotIn("secret", self.text("new.json"))
        self.assertEqual(seal(copy.deepcopy(new)), new)

        self.write("base", new)
        (self.folder / "a.json").write_text(json.dumps({**new, "label": "x"}, sort_keys=True).replace(".0,", ","))
        self.assertNotIn("not made", self.against_baseline(0))
        for change, words in ((lambda r: check_named(r, "forces_rms").update(value=1e-9), "inconsistent: its checksum"),
                              (lambda r: r.pop("checksum"), "inconsistent: its checksum has been removed"),
                              (lambda r: (r["software"].update(source_sha256=64 * "a"), seal(r)), "source is aaaa"),
                              (lambda r: r.update(OLD, software={**OLD["software"], "commit": None}) or
                               (r.pop("checksum"), r.pop("run_id")), "not comparable")):
            self.write("a", new, change)
            self.assertIn(words, self.against_baseline(3))

    def test_the_hash_follows_the_files_of_an_archive(self):
        archive = self.folder / "archive"
        for folder in "src", "cmake", "inputs":
            shutil.copytree(ROOT / folder, archive / folder)
        shutil.copy(ROOT / "CMakeLists.txt", archive)

        def note():
            subprocess.run([os.environ["CMAKE"], f"-Dsource={archive}", f"-Doutput={self.folder}/note.c",
                            '-Dflags=-DA="b"', "-P", archive / "cmake/Build.cmake"], check=True)
            return self.text("note.c")
        for stray in "._step.c", "step.c~":
            (archive / "src/md" / stray).write_text("")
        self.assertRegex(note(), rf'(?s)commit\[\] = "";.*"{source_hash(ROOT)}".*"-DA=\\"b\\""')
        with open(archive / "src/md/step.c", "a") as file:
            file.write("\n")
        self.assertNotEqual(source_hash(archive), source_hash(ROOT))
        self.assertIn(source_hash(archive), note())

    def test_contradictions_without_a_checksum(self):
        self.write("base", OLD)
        for change, words in (
            (lambda r: r.update(ns_per_day=2 * r["ns_per_day"]), "ns_per_day is 202.6951, but 101 steps"),
            (lambda r: r.update(atom_steps_per_second=1e9), "atom_steps_per_second is 1e+09"),
            (lambda r: r["window"].update(wall_seconds=0.1), "wall_seconds is 0.1 "),
            (lambda r: r["ranks"][0].update(threads=2), "do not fit its 2 thread"),
            (lambda r: r["run"].update(steps=5), "timed 101 steps of a run of 5"),
            (lambda r: r.pop("window"), "ns_per_day is"),
            (lambda r: check_named(r, "constraints").update(value=1), "constraints has the outcome 'passed'"),
            (lambda r: check_named(r, "constraints").update(value=None), "constraints has the outcome 'passed'"),
            (lambda r: check_named(r, "constraints").update(outcome="failed"), "has the outcome 'failed'"),
            (lambda r: check_named(r, "constraints").update(outcome="not_judged"), "has the outcome 'not_judged'"),
            (lambda r: check_named(r, "constraints").update(outcome="warning", value=1), "can only pass or fail"),
            (lambda r: make_invalid(r).update(verdict="VALID"), "VALID, but the check forces_rms has failed"),
            (lambda r: r.update(verdict="INVALID"), "no check has failed"),
            (lambda r: r["checks"].pop(1), "forces_worst is missing"),
        ):
            with self.subTest(words):
                self.write("a", OLD, change)
                self.assertIn(words, self.against_baseline(3, "-nostrict").partition("\na: inconsistent: ")[2])
        plain = self.finish(self.start("report a.json"), 3).stdout
        self.assertIn("\na: inconsistent: ", plain)
        self.assertIn("\nResults that contradict themselves: 1 inconsistent\n", plain)
        self.fails("report base.json -baseline a.json", 1, r"baseline a\.json contradicts itself: .*forces_worst")

    def test_what_a_baseline_demands(self):
        self.write("base", OLD)
        self.write("a", OLD, lambda r: set_speed(r, 300))
        self.assertIn("Checks not made, because 2 of 2 results lack the fields", self.against_baseline(0))

        def on(*ranks):
            return lambda r: (r.update(ranks=[{**r["ranks"][0], **rank} for rank in ranks]), set_speed(r))
        gpu = {"device": {**OLD["ranks"][0]["device"], "gpu": True}}
        for change, words in ((lambda r: r["software"].update(commit="1234567"), "its commit is 1234567"),
                              (on({}, {}, {}, {}), "it used 4 threads"), (on({}, {"host": "b"}), "it used 2 nodes"),
                              (on(gpu), "it used 1 GPU"), (lambda r: set_speed(r, steps=6), "it timed only 6 steps")):
            with self.subTest(words):
                self.write("a", OLD, change)
                self.assertIn(f"\na: not comparable: {words}", self.against_baseline(3))
                self.against_baseline(0, "-nostrict")


if __name__ == "__main__":
    unittest.main()
