"""scripts/race, with the real Halyard and a mock of GROMACS."""
import re
import sys
import unittest

from harness import HALYARD, ROOT, WATER, Case

# It notes each mdrun, and is fastest with -nstlist 300 and graphs. Like GROMACS on water, it refuses -bonded gpu.
MOCK_GMX = r'''
import os, sys
words = " ".join(sys.argv[1:])
if words == "--version":
    print("GROMACS version:  2026.3\nMPI library:  thread_mpi\nGPU support:  CUDA")
    print("SIMD instructions:  " + os.environ.get("SIMD", "AVX_512"))
    sys.exit()
graphs = "GMX_CUDA_GRAPH" in os.environ
print(words, file=open(os.environ["CALLS"], "a"))
if "-bonded gpu" in words or "bad.tpr" in words:
    sys.exit("Source file: mock.cpp\n\nFatal error:\nThe mock refuses.\n\nFor more information, see its source")
speed = 40 if "-nstlist 300" in words and graphs else 10
print(f"Conserved energy drift: {os.environ.get('DRIFT', 1)} kJ/mol/ps per atom\nPerformance:  {speed}  1.0",
      file=open("gromacs.log", "w"))
'''
# A Halyard that needs no GPU. Its speed is 20 ns/day for a.tpr and 80 for any other input.
MOCK_HALYARD = r'''
import json, os, sys
words = " ".join(sys.argv[1:])
print("halyard", words, file=open(os.environ["CALLS"], "a"))
json.dump({"ns_per_day": 20 if "a.tpr" in words else 80, "run": {"drift_kj_mol_ps_atom": -1e-3},
           "input": {"atoms": 81000, "settings": {"coulombtype": "PME"}}}, open("result.json", "w"))
'''


class Race(Case):
    def setUp(self):
        super().setUp()
        for name, text in ("gmx", MOCK_GMX), ("mock", MOCK_HALYARD):
            (self.folder / name).write_text(f"#!{sys.executable} -S{text}")
            (self.folder / name).chmod(0o755)
        for name in "a", "b", "bad":
            (self.folder / f"{name}.tpr").write_bytes(WATER)

    def race(self, arguments, status, **environment):
        """Returns the table, the notes, and the calls of the mocks."""
        calls = self.folder / "calls"
        calls.write_text("")
        process = self.start(f"{ROOT}/scripts/race --gmx ./gmx {arguments}", program=sys.executable, CALLS=str(calls),
                             **environment)
        table, notes = process.communicate(timeout=180)
        self.assertEqual(process.returncode, status, notes)
        return table, notes, calls.read_text().splitlines()

    def test_gromacs_gets_its_best_setting(self):
        table, notes, calls = self.race("--halyard ./mock a.tpr b.tpr", 0)
        self.assertIn("| a | 81,000 | 12,000 | 40.0 | 20.0 | 0.50 | 1.0e+00 | -1.0e-03 |", table)
        self.assertIn("is 1.00, and the lowest is 0.50. Inputs that count: 2 of 2.", table)
        self.assertIn("-update gpu -nstlist 300, with GMX_CUDA_GRAPH=1", notes)
        self.assertEqual(sum("-nsteps 12000 -resethway -notunepme" in call for call in calls), 2 * (6 + 1))

    def test_both_get_the_same_instruction_set(self):
        for simd, flags, matched, warned in [("AVX2_256", "", True, False), ("AVX_512", "", False, False),
                                             ("AVX2_256", "-simd auto", False, True), ("SSE2", "", False, True)]:
            _, notes, calls = self.race(f"--halyard ./mock --cpu --quick --flags='{flags}' a.tpr", 0, SIMD=simd)
            self.assertEqual((calls[-1].endswith("-simd avx2"), "warning" in notes), (matched, warned), simd)

    def test_too_much_drift_does_not_count(self):
        self.race("--halyard ./mock --quick a.tpr", 0, DRIFT="3e-4")
        table, notes, _ = self.race("--halyard ./mock --quick a.tpr", 1, DRIFT="2e-4")
        self.assertIn("a does not count: Halyard's drift", notes)
        self.assertNotIn("geometric mean", table)

    def test_a_failure_names_its_cause_and_the_race_goes_on(self):
        (self.folder / "b.tpr").write_bytes(WATER[:1000])
        table, notes, _ = self.race(f"--halyard {HALYARD} --cpu --quick --steps 4 bad.tpr b.tpr a.tpr", 1)
        self.assertRegex(notes, r"(?s)bad does not count: GROMACS ended with status 1.*The mock refuses")
        self.assertRegex(notes, r"b does not count: Halyard ended with status 1:\n.*\nhalyard: error:")
        speed, ratio = re.search(r"\| a \| 2,979 \| 4 \| 10.0 \| (\S+) \| (\S+) ", table).groups()
        self.assertAlmostEqual(float(speed.replace(",", "")) / 10, float(ratio), delta=0.011)
        self.assertIn("Inputs that count: 1 of 3.", table)


if __name__ == "__main__":
    unittest.main()
