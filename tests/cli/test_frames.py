"""Energies and trajectories, held against the log and against GROMACS's own files."""
import os
import re
import resource
import shutil
import tempfile
import time
import unittest
from pathlib import Path

from gromacs import energy_frames, gmx, make_water, needs_gromacs, trajectory
from harness import PATIENCE, ROOT, WATER, Case, energy_blocks

SETTINGS = """nsteps=20 dt=0.002 tinit=1 nstlog=10 nstcalcenergy=5 nstenergy=10 nstcomm=5 nstlist=10
    nstxout=10 nstvout=5 nstfout=20 nstxout-compressed=4 compressed-x-grps=Chosen
    coulombtype=pme rcoulomb=0.9 rvdw=0.9 dispcorr=enerpres verlet-buffer-tolerance=1e-4
    gen-vel=yes gen-temp=300 gen-seed=1 tcoupl=berendsen tc-grps=System ref-t=300 tau-t=0.2 nsttcouple=5
    pcoupl=berendsen ref-p=500 tau-p=1 compressibility=4.5e-5 nstpcouple=5"""
CHOSEN = [atom for atom in range(5184) if atom % 100 < 91 and atom != 1]


def largest_difference(got, want, vector):
    difference = got[vector] - want[vector]
    for axis in (2, 1, 0) if vector == "x" else ():
        difference -= (difference[:, [axis]] / want["box"][axis, axis]).round() * want["box"][axis]
    return abs(difference).max()


@needs_gromacs
class BesideGromacs(Case):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.theirs = Path(folder.name)
        make_water(cls.theirs, SETTINGS, CHOSEN)
        gmx(cls.theirs, "mdrun -nt 1")

    def setUp(self):
        super().setUp()
        shutil.copy(self.theirs / "topol.tpr", self.folder)

    def check_energies(self):
        ours, theirs = (dict(energy_frames(folder, "ener.edr")) for folder in (self.folder, self.theirs))
        self.assertEqual(list(ours), [0, 10, 20])
        for step, logged in energy_blocks(self.text("md.log")).items():
            self.assertEqual([*ours[step], "Lamb-System"], list(theirs[step]))
            for term, value in logged.items():
                self.assertAlmostEqual(ours[step][term.replace(" (bar)", "")][0], value, delta=2e-5 * abs(value))
            del ours[step]["Conserved En."]  # GROMACS counts the barostat's work before it is done
            for term, numbers in ours[step].items():
                # The virial and the pressure are small differences of sums of about 1e5.
                limit = 10 if "Surf" in term else 3 if re.match("Vir|Pres", term) else 5e-5 * abs(numbers[0])
                want = theirs[step][term]
                self.assertEqual(len(numbers), len(want))
                self.assertAlmostEqual(numbers[0], want[0], delta=limit, msg=(step, term))
                if step > 0:  # the squares and the sum of two steps
                    self.assertAlmostEqual(numbers[1] ** 0.5, want[1] ** 0.5, delta=2 * limit, msg=(step, term))
                    self.assertAlmostEqual(numbers[2], want[2], delta=2 * limit, msg=(step, term))
        self.assertIn("Found 3 frames with a timestep of 0.02 ps", gmx(self.folder, "check -e ener.edr"))
        report = gmx(self.folder, "energy", "Potential\n")
        self.assertRegex(report, r"(?s)Statistics over 21 steps \[ 1\.0000 through 1\.0400 ps \].* over 5 points")
        mean = self.text("md.log").split("A V E R A G E S")[1].split("Potential\n")[1].split()[4]
        self.assertAlmostEqual(float(re.search(r"\nPotential +(\S+)", report)[1]), float(mean), delta=0.2)

    def check_trajectory(self, name, steps, limits):
        ours, theirs = (trajectory(folder / name) for folder in (self.folder, self.theirs))
        self.assertEqual([frame["step"] for frame in ours], list(steps))
        for got, want in zip(ours, theirs):
            self.assertEqual(set(got), set(want))
            self.assertAlmostEqual(got["time"], want["time"], delta=1e-6)
            self.assertLess(abs(got["box"] - want["box"]).max(), 1e-5)
            for vector in set(got) & set(limits):
                self.assertLess(largest_difference(got, want, vector), limits[vector], (got["step"], vector))
        report = gmx(self.folder, f"check -f {name}")
        self.assertRegex(report, rf"\nStep +{len(steps)} ")
        self.assertNotRegex(report, "(?i)warning|incomplete")

    def test_one_rank_and_four(self):
        for ranks in 1, 4:
            with self.subTest(ranks=ranks):
                self.succeeds("mdrun -nobackup -json r", ranks=ranks)
                self.check_energies()
                self.check_trajectory("traj.trr", range(0, 21, 5), {"x": 2e-5, "v": 2e-3, "f": 2})
                self.check_trajectory("traj_comp.xtc", range(0, 21, 4), {"x": 1.1e-3})  # a rounding
                sizes = [(folder / "traj_comp.xtc").stat().st_size for folder in (self.folder, self.theirs)]
                self.assertLess(sizes[0], 1.05 * sizes[1])
                result = self.result("r.json")
                self.assertEqual(result["not_applied"]["settings"], [])
                self.assertIn("Output files", [row["name"] for row in result["ranks"][0]["timings"]["host"]])
                files = [self.folder / name for name in ("ener.edr", "traj.trr", "traj_comp.xtc")]
                self.assertEqual(result["output"]["bytes"], sum(path.stat().st_size for path in files))

    def test_several_writers_and_any_precision(self):
        """A precision of 5e6 gives each coordinate bits of its own, and one of 1e6 joins them to more than 64."""
        for precision, ranks in (1000, 4), (10, 2), (1e6, 2), (5e6, 2):
            with self.subTest(precision=precision):
                self.succeeds(f"mdrun -replicate 2 2 2 -nsteps 1 -npme 0 -set nstxout=1 -set nstxout-compressed=1 "
                              f"-set compressed-x-precision={precision} -nobackup -noconfout -json r", ranks=ranks)
                self.assertEqual(self.result("r.json")["output"]["writers"], ranks)
                gmx(self.folder, "trjconv -f traj_comp.xtc -o decoded.trr")
                full, compressed, decoded = (trajectory(self.folder / name)
                                             for name in ("traj.trr", "traj_comp.xtc", "decoded.trr"))
                chosen = [5184 * tile + atom for tile in range(8) for atom in CHOSEN]
                self.assertEqual([len(frames) for frames in (full, compressed, decoded)], [2, 2, 2])
                for want, *frames in zip(full, compressed, decoded):
                    for got in frames:
                        self.assertLess(abs(got["x"] - want["x"][chosen]).max(), 0.5 / precision + 2e-6)

    def test_groups_of_a_few_atoms(self):
        for chosen in range(3, 12), range(3, 13):  # nine are not compressed
            make_water(self.folder, SETTINGS, chosen)
            self.succeeds("mdrun -nsteps 0 -nobackup -noconfout")
            (got,), (want,) = (trajectory(self.folder / name) for name in ("traj_comp.xtc", "traj.trr"))
            self.assertLess(abs(got["x"] - want["x"][chosen]).max(), 5.1e-4)

    def test_cscs(self):
        """Their ReFrame test, with the CPU for the GPU. It picks the term by its number."""
        shutil.copy(ROOT / "inputs/peptide.tpr", self.folder / "stmv2.tpr")
        done = self.succeeds("mdrun -s stmv2.tpr -dlb no -npme 1 -pin off -v -noconfout -nstlist 300 -ntomp 1 -pme cpu "
                             "-nb cpu -update cpu -nsteps 5", ranks=2, GMX_FORCE_GPU_AWARE_MPI="1")
        self.assertRegex(done.stderr, r"(?m)^Performance:\s+\d+\.\d+\s+")
        report = gmx(self.folder, "energy -f ener.edr -o ener.xvg", "12\n\n")
        energy = float(re.search(r"(?m)^Total Energy\s+(\S+)\s+", report)[1])
        self.assertAlmostEqual(energy / energy_blocks(self.text("md.log"))[5]["Total Energy"], 1, delta=1e-3)


class WhichFiles(Case):
    def test_only_those_that_are_asked_for(self):
        (self.folder / "topol.tpr").write_bytes(WATER)
        for flags, names, unused in (
            ("-case water", [], ""),
            ("-case water -e", ["ener.edr"], ""),
            ("-case water -set nstenergy=1 -deffnm a -g md", ["a.edr"], ""),
            ("", ["ener.edr"], ""),
            ("-case water -set nstxout-compressed=1 -o a.tng", ["traj_comp.xtc"], "-o a.tng"),
            ("-case water -set nstfout=1 -x", ["traj.trr"], "-x"),
            ("-set nstenergy=1 -set nstvout=1 -noframes -e a", [], "-e a, nstvout, nstenergy"),
        ):
            with self.subTest(flags=flags):
                self.succeeds(f"mdrun -nsteps 1 -noconfout {flags}")
                self.assertEqual(self.names(), sorted(["md.log", "topol.tpr", *names]))
                self.assertEqual(", ".join(re.findall("not applied: (.*)", self.text("md.log"))), unused)
                for name in "md.log", *names:
                    (self.folder / name).unlink()

    def test_steps_do_not_wait_for_the_disk(self):
        """A pipe that nobody reads until the last step stands for a disk that hangs."""
        os.mkfifo(self.folder / "traj.trr")
        with open(os.open(self.folder / "traj.trr", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
            process = self.start("mdrun -case water -nsteps 20 -nstlist 2 -set nstxout=1 -cpt 0 -noconfout")
            self.await_first_step(process)
            deadline = time.monotonic() + PATIENCE
            while 20 not in energy_blocks(self.text("md.log")):
                self.assertLess(time.monotonic(), deadline)
                time.sleep(0.05)
            checkpoint = self.folder / "state.cpt"  # which must not get ahead of the two frames that a pipe holds
            self.assertTrue(not checkpoint.exists() or re.search(rb'"step":[012],', checkpoint.read_bytes()))
            os.set_blocking(pipe.fileno(), True)
            self.assertEqual(len(pipe.read()), 21 * (120 + 12 * 2979))
        self.finish(process)
        self.assertIn("state.cpt", self.names())

    def test_refusals(self):
        run = "mdrun -case water -nsteps 1 -set nstxout-compressed=1"
        self.fails(f"{run} -x a.tng", 1, r"a\.tng: the only format is \.xtc")
        self.fails(f"{run} -replicate 39 39 39", 1, r"a \.xtc frame holds at most \d+ atoms")
        self.fails(f"{run} -set compressed-x-precision=0", 1, "compressed-x-precision")
        self.assertEqual(self.names(), [])
        done = self.finish(self.start(f"{run} -set compressed-x-precision=1e9"), 2)
        self.assertIn("cannot write step 0 to traj_comp.xtc: a position is too large", done.stderr)

    @needs_gromacs
    def test_file_that_can_grow_no_more(self):
        process = self.start("mdrun -case water -nsteps -1 -nstlist 5 -set nstenergy=1 -set nstlog=0 "
                             "-json r -noconfout")
        self.await_first_step(process)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (30000, 30000))
        self.assertRegex(self.finish(process, 2).stderr, r"(?s)Performance:.*error: cannot write ener\.edr: File too")
        self.assertEqual(self.result("r.json")["run"]["stopped_by"], "failed_write")
        self.assertNotRegex(gmx(self.folder, "check -e ener.edr"), "(?i)incomplete")


if __name__ == "__main__":
    unittest.main()
