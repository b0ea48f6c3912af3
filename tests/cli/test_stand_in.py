"""Job scripts that were written for `gmx mdrun`: their flags, their variables, and what they read in the log."""
import os
import re
import struct
import unittest

from gromacs import gmx, needs_gromacs
from harness import WATER, Case

RUN = "mdrun -case water -nsteps 1 -noconfout"
NUMBER = r"([+-]?\d*\.?\d+(?:[eE][-+]?\d+)?)"


class Flags(Case):
    @needs_gromacs
    def test_every_flag_of_gromacs_is_known(self):
        def flags(text):
            return set(re.findall(r"(?:^ +|, )-(?:\[no\])?([a-z]\w*)", text, re.MULTILINE))
        theirs = set()
        for line in "mdrun -h -hidden", "-h -hidden":
            text = gmx(self.folder, line)
            theirs |= set(re.findall(r"^ -(?:\[no\])?(\w+)", text.split("\nOPTIONS\n")[1], re.MULTILINE))
        self.assertGreater(len(theirs), 80)
        self.assertEqual(theirs - flags(self.succeeds("mdrun -h -hidden").stdout), set())

    def test_threads_priority_progress_and_halo(self):
        for flags, variable, threads in ("-nt 1", "", [1]), ("-nt 1", "2", [1]), ("-nt 4", "", [2, 2]):
            self.succeeds(f"{RUN} {flags} -json r", ranks=len(threads), OMP_NUM_THREADS=variable,
                          OMP_WAIT_POLICY="passive")
            result = self.result("r.json")
            self.assertEqual(([rank["threads"] for rank in result["ranks"]], result["not_applied"]["flags"]),
                             (threads, []))

        process = self.start("mdrun -case water -nsteps -1 -nice 19 -g nice -noconfout")
        self.await_first_step(process, "nice.log")
        self.assertEqual(os.getpriority(os.PRIO_PROCESS, process.pid), 19)
        process.terminate()
        self.finish(process)

        done = self.succeeds("mdrun -case water -replicate 2 1 1 -nsteps 25 -nstlist 5 -stepout 10 -rdd 1.4 -npme 0 "
                             "-dds 0.8 -gcom 20 -nocopyright -json r -noconfout", ranks=2)
        self.assertEqual([int(step) // 10 for step in re.findall(r"^step (\d+) of", done.stderr, re.MULTILINE)], [1, 2])
        self.assertEqual(self.result("r.json")["plan"]["halo_radius_nm"], 1.4)
        self.assertIn("\nFlags not applied: -dds 0.8, -gcom 20\n", self.text("md.log"))

    def test_newer_input(self):
        version = WATER.index(struct.pack(">ii", 4, 127)) + 4
        (self.folder / "topol.tpr").write_bytes(WATER[:version] + struct.pack(">i", 139) + WATER[version + 4:])
        self.fails("mdrun", 1, r"format version 139; Halyard reads .*GROMACS 4\.5 to 2026")


class Variables(Case):
    def test_those_without_effect_are_listed(self):
        self.succeeds(f"{RUN} -json r", GMX_NO_QUOTES="1", GMX_GPU_DD_COMMS="true", GMX_DISABLE_GPU_DETECTION="1")
        self.assertEqual(sorted(self.result("r.json")["not_applied"]["flags"]), ["GMX_GPU_DD_COMMS", "GMX_NO_QUOTES"])
        self.fails(RUN, 1, "GMX_GPU_ID asks for a GPU, but there is none", GMX_GPU_ID="0")

    def test_backups(self):
        (self.folder / "md.log").write_text("old")
        self.fails(RUN, 1, "md.log exists, and GMX_MAXBACKUP allows it no backup", GMX_MAXBACKUP="0")
        self.fails(RUN, 1, "GMX_MAXBACKUP should be a whole number", GMX_MAXBACKUP="few")
        self.succeeds(RUN, GMX_MAXBACKUP="1")
        self.fails(RUN, 1, "no further backup", GMX_MAXBACKUP="1")
        self.succeeds(RUN, GMX_MAXBACKUP="-1")
        self.assertEqual((self.names(), self.text("#md.log.1#")), (["#md.log.1#", "md.log"], "old"))


class Harnesses(Case):
    """Their own command lines, but with the CPU for the GPU and fewer steps, and what they then read."""

    def test_mdbenchmark(self):
        (self.folder / "bench.tpr").write_bytes(WATER)
        self.succeeds("mdrun -v -ntomp 1 -maxh 0.0002 -resethway -deffnm bench -noconfout -json r", ranks=2)
        lines = self.text("bench.log").splitlines()
        cores, speed = (next(line for line in lines if words in line).split()[field]
                        for words, field in (("Running on", 6), ("Performance", 1)))
        self.assertIn(int(cores), range(1, os.cpu_count() + 1))
        self.assertAlmostEqual(float(speed), self.result("r.json")["ns_per_day"], delta=1e-3)

    def test_jsc(self):
        (self.folder / "topol.tpr").write_bytes(WATER)
        self.succeeds("mdrun -s topol.tpr -maxh 0.5 -resetstep 10 -noconfout -nsteps 20 -g logfile -ntomp 1 "
                      "-tunepme no -pme cpu -npme 1 -bonded cpu -nstlist 400 -json r", ranks=2,
                      GMX_ENABLE_DIRECT_GPU_COMM="ON")
        log, result = self.text("logfile.log"), self.result("r.json")
        for pattern, value in ((r"Performance:\s+", result["ns_per_day"]),
                               (r"Time:\s+\d+\.\d+\s+", result["window"]["wall_seconds"])):
            found, = re.findall(pattern + NUMBER, log)
            self.assertAlmostEqual(float(found), value, delta=1e-3)
        self.assertNotRegex(log, r"\sTotal\s+" + NUMBER)  # which it would report as MFLOPs


if __name__ == "__main__":
    unittest.main()
