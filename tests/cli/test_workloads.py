"""-workload, as far as a machine without a GPU shows it, and scripts/fidelity with mocks."""
import os
import sys
import unittest

from harness import ROOT, WATER, Case

RUN = "mdrun -case peptide -nsteps 4 -noconfout"
# Both are as fast as their share of the GPU, but Halyard is twice as fast with the update on the host.
MOCK = r'''
import json, os, sys
words, speed = " ".join(sys.argv), int(os.environ["CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"])
if "-workload gromacs" in words:
    json.dump({"ns_per_day": speed * (2.4 if "-update cpu" in words else 1.2)}, open("result.json", "w"))
else:
    print(f"Performance:  {speed}  1.0", file=open("gromacs.log", "w"))
'''


class Workloads(Case):
    def test_the_log_the_result_and_reports_name_it(self):
        self.succeeds(f"{RUN} -json a")
        self.succeeds(f"{RUN} -workload gromacs -nb cpu -bonded cpu -update cpu -json b -g b", GMX_CUDA_GRAPH="1")
        self.assertEqual((self.result("a.json")["workload"], self.result("b.json")["workload"]), ("peak", "gromacs"))
        self.assertEqual(self.result("b.json")["plan"]["tasks"],
                         dict.fromkeys(("nb", "pme", "pmefft", "bonded", "update"), "host"))
        self.assertEqual(self.result("b.json")["not_applied"]["flags"], ["GMX_CUDA_GRAPH"])
        self.assertRegex(self.text("b.log"), r"workload += gromacs\n +tasks += nb on the host, pme on the host")
        self.assertRegex(self.succeeds("report a.json b.json").stdout,
                         r"Case 2: .*-workload gromacs")
        for leniency in "", "-nostrict":
            self.assertIn("not comparable: its workload is gromacs, and the baseline's is peak",
                          self.finish(self.start(f"report b.json -baseline a.json {leniency}"), 3).stdout)

    def test_what_needs_a_gpu_is_refused_by_name(self):
        for flag in "-pme", "-pmefft", "-bonded", "-update":
            self.fails(f"{RUN} -workload gromacs -nb cpu {flag} gpu", 1, f"{flag} gpu needs the pairs on.*-nb cpu")
        self.fails(f"{RUN} -workload gromacs -update gpu", 1, "-update gpu needs the pairs on.*uses none", ranks=2)

    def test_the_table_of_fidelity(self):
        for name, text in (("mock", f"#!{sys.executable} -S{MOCK}"), ("launch", '#!/bin/sh\nshift\nexec "$@"\n'),
                           ("nvidia-cuda-mps-control", '#!/bin/sh\nexit "$NO_MPS"\n')):
            (self.folder / name).write_text(text)
            (self.folder / name).chmod(0o755)
        (self.folder / "a.tpr").write_bytes(WATER)

        def fidelity(status):
            return self.finish(self.start(f"{ROOT}/scripts/fidelity --gmx mock --halyard mock --launcher launch a.tpr",
                                          program=sys.executable, NO_MPS=str(status),
                                          PATH=f"{self.folder}:{os.environ['PATH']}"), status)
        table = fidelity(0).stdout
        self.assertIn("| a | A quarter of it | 25.0 | 30.0 | 1.20 | 0% |", table)
        self.assertIn("6 of 7 rows are within 10%, and the worst misses by 100%.", table)
        self.assertIn("MPS must be running", fidelity(1).stderr)


if __name__ == "__main__":
    unittest.main()
