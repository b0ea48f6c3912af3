"""Result files: of one run, and of an ensemble."""
import hashlib
import os
import re
import socket
import unittest

from harness import STALE_LIST, WATER, Case

HOST = socket.gethostname()


class OneRun(Case):
    def test_result_agrees_with_the_log(self):
        name = os.fsdecode(b'w\xff"\\\x01\xc3\xa9\xe2\x82.tpr')
        (self.folder / name).write_bytes(WATER)
        (self.folder / "a.json").write_text("old")
        self.succeeds(f"mdrun -s '{name}' -nsteps 10 -npme 1 -json a -label 'Vendor A' -dds 1 -set dt=0.001 -trace t "
                      "-simd portable",
                      ranks=3)
        self.assertEqual(self.names(),
                         ["#a.json.1#", "a.json", "confout.gro", "ener.edr", "md.log", "state.cpt", "t.json", name])
        result = self.result("a.json")
        self.assertEqual((result["verdict"], result["label"]), ("VALID", "Vendor A"))
        logged = float(re.search(r"Performance: +(\S+)", self.text("md.log"))[1])
        self.assertAlmostEqual(result["ns_per_day"], logged, delta=6e-4)
        self.assertEqual(result["input"]["name"], 'w\ufffd"\\\x01\xe9\ufffd\ufffd.tpr')
        self.assertEqual(result["input"]["sha256"], hashlib.sha256(WATER).hexdigest())
        self.assertEqual((result["input"]["changes"], result["input"]["settings"]["dt"]), (["dt=0.001"], 0.001))
        self.assertEqual(result["not_applied"]["flags"], ["-dds 1"])
        self.assertEqual(sum(result["transports"][f"{way}_pairs"] for way in ("staged", "peer", "gpu_aware")), 3)
        self.assertEqual(result["plan"]["instruction_set"], "portable")
        self.assertRegex(self.text("md.log"), "instruction set += portable")
        self.assertIsNone(result["energy"]["gpu"]["joules"])
        self.assertEqual([(rank["role"], rank["host"]) for rank in result["ranks"]],
                         [("domain", HOST), ("domain", HOST), ("pme", HOST)])
        for rank in result["ranks"]:
            self.assertTrue(rank["timings"]["host"] and rank["timings"]["device"] and rank["memory"]["host_bytes"])
        self.assertRegex(self.succeeds("report a.json").stdout, r"\na +Vendor A .* VALID\n")

    def test_energy(self):
        for folder, joules in ("start", 100), ("stop", 130):
            counters = self.folder / folder / "cray/pm_counters"
            counters.mkdir(parents=True)
            for name, factor in ("energy", 10), ("cpu_energy", 2), ("memory_energy", 1):
                (counters / name).write_text(f"{factor * joules} J 1700000000000000 us\n")
        self.succeeds("mdrun -case water -nsteps 10 -json a", ranks=2, program=os.environ["HALYARD_METERED"])
        result = self.result("a.json")
        energy, ns = result["energy"], result["window"]["steps"] * result["input"]["settings"]["dt"] / 1000
        self.assertEqual([(energy[part]["joules"], energy[part]["covers"], energy[part]["source"])
                          for part in ("gpu", "cpu", "memory", "node")],
                         [(None, [], None), (60, ["processors"], "Cray pm_counters"),
                          (30, ["memory"], "Cray pm_counters"), (300, ["whole nodes"], "Cray pm_counters")])
        self.assertAlmostEqual(energy["joules_per_ns"] * ns, 60, places=3)
        self.assertEqual(energy["covers"], ["processors"])
        self.assertRegex(self.text("md.log"),
                         r"Energy of the nodes: 300.0 J, .*\n    from Cray pm_counters, covering whole nodes\n")
        self.assertRegex(self.succeeds("report a.json").stdout, r"Metered +Nodes' kJ/ns .*\n(-.*\n)?a .* processors ")

    def test_invalid_run(self):
        done = self.finish(self.start(f"mdrun -case water {STALE_LIST} -json a"), 3)
        self.assertRegex(done.stderr, "halyard: error: the run is INVALID: forces")
        result = self.result("a.json")
        self.assertEqual(result["verdict"], "INVALID")
        self.assertTrue(any(c["outcome"] == "failed" and c["value"] > c["limit"] for c in result["checks"]))


class Ensembles(Case):
    def setUp(self):
        super().setUp()
        for folder in "a", "b":
            (self.folder / folder).mkdir()
            (self.folder / folder / "topol.tpr").write_bytes(WATER)

    def test_speeds_and_total(self):
        done = self.succeeds("mdrun -multidir a b -nsteps 5 -json r", ranks=4)
        speeds = []
        for index, folder in enumerate("ab"):
            result = self.result(f"{folder}/r.json")
            self.assertEqual(result["member"], {"name": folder, "index": index, "count": 2})
            self.assertEqual(len(result["ranks"]), 2)
            self.assertIn("Finished mdrun", self.text(f"{folder}/md.log"))
            speeds.append(result["ns_per_day"])
            printed = float(re.search(rf"(\S+)  VALID +{folder}\n", done.stderr)[1])
            self.assertAlmostEqual(printed, speeds[-1], delta=6e-4)
        self.assertAlmostEqual(float(re.search(r"total: (\S+)", done.stderr)[1]), sum(speeds), delta=6e-4)

    def test_refusals_change_no_file(self):
        self.fails("mdrun -multidir a b", 1, "multiple of 2 ranks, not 1")
        self.fails("mdrun -multidir a c", 1, "^c: cannot enter", ranks=2)
        self.fails("mdrun -multidir a b -g ../both", 1, r"both\.log would be written twice", ranks=2)
        (self.folder / "b/topol.tpr").write_bytes(WATER[:1000])
        self.fails("mdrun -multidir a b", 1, r"^b: .*topol\.tpr", ranks=2)
        self.assertEqual({path.name for path in self.folder.rglob("*")}, {"a", "b", "topol.tpr"})

    def test_failure_spares_the_other_member(self):
        (self.folder / "b/topol.tpr").write_bytes(self.exploding_water())
        done = self.finish(self.start("mdrun -multidir a b -nsteps 40 -nstlist 10 -json r", ranks=2), 2)
        self.assertRegex(done.stderr, r"halyard: error: b: .*step \d+")
        self.assertNotIn("total", done.stderr)
        self.assertEqual([self.result(f"{folder}/r.json")["verdict"] for folder in "ab"], ["VALID", "FAILED"])


if __name__ == "__main__":
    unittest.main()
