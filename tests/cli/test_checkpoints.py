"""Runs that stop and go on: their physics, their files, and the checkpoints that are refused."""
import contextlib
import hashlib
import os
import random
import shlex
import signal
import struct
import subprocess
import time
import unittest

from gromacs import energy_frames, gmx, needs_gromacs, trajectory
from harness import HALYARD, PATIENCE, ROOT, WATER, Case, energy_blocks

FRAMES = "-set nstenergy=2 -set nstcalcenergy=1 -set nstxout-compressed=3 -set nstvout=5"
CELL = "-set ref-p=3000 -set compressibility=4.5e-5 -set nstpcouple=4 -set tau-p"
KILLS = int(os.environ.get("KILLS", "4"))


def step_of(path):
    return int(path.read_bytes().rsplit(b'"step":', 1)[1].split(b",")[0])


class Chain(Case):
    def contents(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}

    def assert_every_frame_once(self, last, folder=None):
        """For FRAMES, in files of the name `run`."""
        folder = folder or self.folder
        self.assertEqual([step for step, _ in energy_frames(folder, "run.edr")], sorted({*range(0, last, 2), last}))
        for name, interval in ("run.xtc", 3), ("run.trr", 5):
            self.assertEqual([frame["step"] for frame in trajectory(folder / name)], [*range(0, last + 1, interval)])


class Physics(Chain):
    def assert_same_energies(self, got, want, step):
        for term, value in want.items():
            limit = 2 if term == "Pressure (bar)" else 1e-6 if term == "Constr. rmsd" else max(0.2, 1e-5 * abs(value))
            self.assertAlmostEqual(got[term], value, delta=limit, msg=(step, term))

    def test_parts_follow_the_whole_run(self):
        """The couplings are strong, and the parts end where one of them is about to act and where none is."""
        for coupling, ranks in (
            (f"-set pcoupl=c-rescale {CELL}=0.5", (1, 3, 2)),
            (f"-set tcoupl=berendsen -set pcoupl=berendsen {CELL}=0.5 -set pcoupltype=semiisotropic", (2, 1, 1)),
            (f"-set tcoupl=nose-hoover -set pcoupl=parrinello-rahman {CELL}=0.5", (1, 1, 3)),
        ):
            with self.subTest(coupling=coupling):
                run = (f"mdrun -case peptide -set ref-t=400 -set tau-t=0.2 -set nsttcouple=4 -set nstcomm=4 {coupling} "
                       "-set nstlog=1 -set verlet-buffer-tolerance=1e-4 -nobackup -noconfout")
                self.succeeds(f"{run} -nsteps 24 -g whole")
                whole = energy_blocks(self.text("whole.log"))
                self.assertGreater(abs(whole[9]["Total Energy"] - whole[9]["Conserved En."]), 20)
                for part, (steps, count) in enumerate(zip((9, 6, 9), ranks), 1):
                    self.succeeds(f"{run} -nsteps {steps} -cpi -noappend", ranks=count)
                    blocks = energy_blocks(self.text(f"md.part{part:04}.log"))
                    self.assertEqual(len(blocks), steps + 1)
                    for step, terms in blocks.items():
                        self.assert_same_energies(terms, whole[step], step)
                self.assertEqual(step_of(self.folder / "state.cpt"), 24)
                (self.folder / "state.cpt").unlink()

    def test_several_writers_and_readers(self):
        run = "mdrun -case water-24k -nsteps 6 -nstlist 2 -npme 0 -cpi -cpt 0 -noconfout"
        self.succeeds(f"{run} -json r", ranks=2)
        self.assertEqual(self.result("r.json")["output"]["writers"], 2)
        before = energy_blocks(self.text("md.log"))[6]
        self.succeeds(run, ranks=3)
        self.assertEqual(self.text("md.log").count("Verdict: VALID"), 2)
        self.assert_same_energies(energy_blocks(self.text("md.log"))[6], before, 6)

    def test_checkpoints_of_earlier_releases(self):
        """Each is of `water` after 13 steps with these settings. Never make them anew."""
        kept = sorted((ROOT / "tests/cli/checkpoints").glob("*.cpt"))
        self.assertIn("version_1.cpt", [path.name for path in kept])
        run = (f"mdrun -case water -set tcoupl=nose-hoover -set ref-t=400 -set tau-t=0.2 -set nsttcouple=4 "
               f"-set pcoupl=parrinello-rahman {CELL}=0.5 -noconfout")
        self.succeeds(f"{run} -nsteps 20")
        for path in kept:
            self.succeeds(f"{run} -nsteps 7 -cpi {shlex.quote(str(path))} -noappend -cpt -1")
            got, want = (energy_blocks(self.text(name))[20] for name in ("md.part0002.log", "md.log"))
            self.assert_same_energies(got, want, 20)


class Files(Chain):
    @needs_gromacs
    def test_job_that_is_submitted_twice(self):
        (self.folder / "topol.tpr").write_bytes(WATER)
        for _ in range(2):
            self.succeeds("mdrun -s topol.tpr -deffnm run -nt 1 -cpi run.cpt -nice 19 -stepout 1000 -dds 0.8 -gcom 20 "
                          "-nocopyright -nsteps 100")
        self.assertEqual(self.names(), ["#run.gro.1#", "run.cpt", "run.edr", "run.gro", "run.log", "topol.tpr"])
        self.assertIn("Statistics over 201 steps [ 0.0000 through 0.4000 ps ]",
                      gmx(self.folder, "energy -f run.edr", "Potential\n"))
        self.assertRegex(self.text("run.log"), r"(?s)run\.cpt does not exist.*Continuing from run\.cpt at step 100")
        self.assertEqual(self.text("run.log").count("Finished mdrun"), 1)

    @needs_gromacs
    def test_signal_time_limit_and_the_inputs_end(self):
        (self.folder / "run.tpr").write_bytes(WATER)
        run = f"mdrun -deffnm run -noconfout -nstlist 5 {FRAMES}"
        process = self.start(f"{run} -nsteps -1")
        self.await_first_step(process, "run.log")
        process.terminate()
        self.finish(process)
        first = step_of(self.folder / "run.cpt")
        self.succeeds(f"{run} -cpi -nsteps -1 -maxh 1e-6")
        second = step_of(self.folder / "run.cpt")
        self.assertLess(first, second)
        self.fails(f"{run} -cpi -set nsteps={first}", 1, f"run.cpt is at step {second}, beyond the input's last")
        for _ in range(2):  # the second has nothing left to do
            self.succeeds(f"{run} -cpi -set nsteps={second + 7}")
            self.assert_every_frame_once(second + 7)
        self.assertEqual({len(terms["Potential"]) for step, terms in energy_frames(self.folder, "run.edr")[1:-1]}, {3})

    @needs_gromacs
    def test_kills(self):
        """KILLS=50 makes the long check. Every other job has two ranks that write."""
        moments = random.Random(24)
        run = f"mdrun -case water -replicate 3 2 1 -npme 0 -deffnm run -cpi -cpt 0 -nstlist 1 -noconfout {FRAMES}"
        checkpoint, steps = self.folder / "run.cpt", [0]
        for kill in range(KILLS):
            ranks = 1 + kill % 2
            process = self.start_apart(ranks * [f"{run} -nsteps -1"])
            deadline = time.monotonic() + PATIENCE
            # Every third job is killed as it starts, and the others once they have written a checkpoint.
            while not (all((self.folder / f"pid.{r}").exists() and self.text(f"pid.{r}") for r in range(ranks))
                       and checkpoint.exists() and (kill % 3 == 2 or step_of(checkpoint) > steps[-1])):
                self.assertIsNone(process.poll())
                self.assertLess(time.monotonic(), deadline)
                time.sleep(0.01)
            time.sleep(moments.uniform(0, 0.6 if kill % 3 == 2 else 0.2))
            for rank in range(ranks):
                with contextlib.suppress(ProcessLookupError):  # the launcher may have been quicker
                    self.signal_rank(rank, signal.SIGKILL)
                (self.folder / f"pid.{rank}").unlink()
            process.communicate(timeout=PATIENCE)
            steps.append(step_of(checkpoint))
        self.succeeds(f"{run} -nsteps 4")
        self.assert_every_frame_once(steps[-1] + 4)
        self.assertEqual([name for name in self.names() if name[0] in ".#"], [])

    @needs_gromacs
    def test_full_disk(self):
        """The frames fill it, with and without checkpoints on the way. The run goes on once there is room."""
        mount = "mkdir -p disk && mount -t tmpfs -o size=2m disk disk"
        if subprocess.run(["unshare", "-rm", "sh", "-c", mount], cwd=self.folder, capture_output=True).returncode:
            self.skipTest("a small disk cannot be made here")
        run = f"{shlex.quote(HALYARD)} mdrun -case water -deffnm run -cpi -nstlist 2 -noconfout {FRAMES}"
        for minutes in 0, 15:
            script = f"""{mount} && cd disk && {run} -nsteps 7 && {run} -nsteps -1 -cpt {minutes}
                test $? = 2 && mount -o remount,size=9m . && {run} -nsteps 5 && cp -rT . ../{minutes}"""
            done = self.succeeds(f"-rm sh -c {shlex.quote(script)}", program="unshare")
            self.assertRegex(done.stderr, r"halyard: error: cannot write .*run\.")
            last = step_of(self.folder / f"{minutes}/run.cpt")
            self.assertEqual(last > 12, minutes == 0)
            self.assert_every_frame_once(last, self.folder / str(minutes))

    def test_refusals_change_nothing(self):
        run = "mdrun -case water -nsteps 1 -e -cpi"
        self.succeeds(run)
        checkpoint = self.folder / "state.cpt"
        good = checkpoint.read_bytes()

        def refused(line, cause, **how):
            before = self.contents()
            self.fails(line, 1, cause, **how)
            self.assertEqual(self.contents(), before)

        def flipped(at):
            return good[:at] + bytes([good[at] ^ 1]) + good[at + 1:]

        refused(run.replace("water", "peptide"), r"^state\.cpt is of another input, whose SHA-256 begins "
                + hashlib.sha256(WATER).hexdigest()[:12])
        refused(f"{run} -replicate 2 1 1", "another input, with 1 x 1 x 1 tiles")
        refused(f"{run} -set ref-t=310", "another input: -set has made its ref-t differ")
        for data, cause, ranks in (
            (b"", "is damaged: it ends too soon", 1),
            (good[:5000], "is damaged: it ends too soon", 1),
            (good[:-1], "is damaged: its hash does not match", 1),
            (flipped(len(good) - 500), "is damaged: its hash does not match", 2),
            (flipped(35), "is damaged: the checksum of its atoms", 3),
            (flipped(59), "is damaged: atom 1 makes no sense", 1),
            (flipped(22), "has format version 257", 1),
            (struct.pack(">ii", 171817, 6) + b"2022.5" + bytes(99), "is a checkpoint of GROMACS", 1),
            (WATER, "is damaged, or is not a checkpoint of Halyard", 1),
        ):
            checkpoint.write_bytes(data)
            refused(f"{run} -nobackup", rf"^state\.cpt {cause}", ranks=ranks)

        checkpoint.write_bytes(good)
        refused(f"{run} -g other", r"cannot append to other\.log from state\.cpt: No such file.*-noappend")
        for data, cause in (b"", "it has become shorter"), (WATER, "it is not the file that was written then"):
            (self.folder / "ener.edr").write_bytes(data)
            refused(run, rf"cannot append to ener\.edr from state\.cpt: {cause}")

    def test_a_new_run_keeps_another_inputs_checkpoint(self):
        (self.folder / "state.cpt").write_bytes(b"not ours")
        for _ in range(2):
            self.succeeds("mdrun -case water -nsteps 4 -nstlist 1 -cpt 0 -noconfout -nobackup")
            self.assertEqual(self.names(), ["#state.cpt.1#", "md.log", "state.cpt"])
        self.assertEqual(self.text("#state.cpt.1#"), "not ours")


if __name__ == "__main__":
    unittest.main()
