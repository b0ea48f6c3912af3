"""Ranks that are given different work are refused, by name and without a hang. Harmless differences are not."""
import os
import shlex
import subprocess
import unittest

from harness import HALYARD, ROOT, WATER, Case

RUN = "mdrun -case water -nsteps 1"


class Agreement(Case):
    def setUp(self):
        super().setUp()
        for folder in "a", "b":
            (self.folder / folder).mkdir()
            (self.folder / folder / "topol.tpr").write_bytes(WATER)
        (self.folder / "b/other.tpr").write_bytes(WATER.replace(b"SPC/E water", b"SPC/E Water"))

    @staticmethod
    def launch(lines):
        """A line may begin with variables, as in `A=1 | mdrun`."""
        parts = (line.rpartition("|") for line in lines)
        return " : ".join(f"-np 1 env {variables} {shlex.quote(HALYARD)} {line}" for variables, _, line in parts)

    def refused(self, lines, cause):
        with self.subTest(lines=lines):
            before = sorted(self.folder.rglob("*"))
            self.fails(self.launch(lines), 1, cause, program=os.environ["MPIEXEC"],
                       OMPI_MCA_odls_base_sigkill_timeout="0")  # or the launcher lingers for a second
            self.assertEqual(sorted(self.folder.rglob("*")), before)

    def accepted(self, lines):
        self.succeeds(self.launch(lines), program=os.environ["MPIEXEC"])

    def test_other_bytes(self):
        same, other = "mdrun -nsteps 1 -s a/topol", "mdrun -nsteps 1 -s b/other"
        self.refused([same, other, same, other, other], r"^ranks 1, 3-4 differ from rank 0 in the bytes of the input")
        self.refused(["screen -s a/topol", "screen -s b/other"], "^rank 1 differs from rank 0 in the bytes")

    def test_other_commands(self):
        for line, cause in (("forces -case water", "the command"), (f"{RUN} -h", "-h"),
                            (f"{RUN} -version", "-version"), (f"{RUN} -multidir a b", "-multidir")):
            self.refused([RUN, line], f"^rank 1 differs from rank 0 in .*{cause}")
        self.refused(["screen -case water", "screen -case water -per node"], "-per$")
        self.refused(["devices", "devices -npme 0"], "-npme$")

    def test_a_report_beside_a_run(self):
        if "HYDRA" in subprocess.run([os.environ["MPIEXEC"], "--version"], text=True, capture_output=True).stdout:
            self.skipTest("MPICH does not tell a process that others have another command line")
        self.refused([RUN, f"report '{ROOT}/tests/cli/version_1.json'"], "the command")

    def test_other_flags(self):
        for flags in "-confout no", "-trace t", "-set dt=0.001", "-replicate 2 1 1", "-maxh 1", "-dlb no", "-json r":
            self.refused([RUN, f"{RUN} {flags}"], f"^rank 1 differs from rank 0 in the flag {flags.split()[0]}$")
        self.refused([RUN, "mdrun -case water-24k -nsteps 1"], "-case$")
        self.refused(["screen -case water -nsteps 1", "screen -case water -nsteps 2"], "-nsteps$")
        self.refused([RUN, f"GMX_GPU_NB_TAB_EWALD=1 | {RUN}"], "^rank 1 .* variables")

    def test_a_flag_that_one_rank_cannot_follow(self):
        self.refused([RUN, f"{RUN} -nb cpu -gpu_id 0"], "-gpu_id names GPUs")

    def test_members_of_an_ensemble_may_differ_but_not_their_ranks(self):
        short, long = "mdrun -multidir a b -nsteps 1", "mdrun -multidir a b -nsteps 2"
        self.refused([short, short, long, short], "^rank 3 differs from rank 2 in the flag -nsteps$")
        self.accepted([short, long])

    def test_tasks_that_mpi_has_not_joined(self):
        before = sorted(self.folder.rglob("*"))
        for variable in "SLURM_STEP_NUM_TASKS", "PMI_SIZE":
            self.fails(RUN, 1, rf"started 8 tasks \({variable}\), but MPI sees one rank", **{variable: "8"})
        self.assertEqual(sorted(self.folder.rglob("*")), before)

    def test_one_rank_in_a_larger_allocation(self):
        self.succeeds("devices", SLURM_NTASKS="8")
        self.succeeds("devices", SLURM_NTASKS="8", SLURM_STEP_NUM_TASKS="1")
        self.succeeds("devices", SLURM_STEP_NUM_TASKS="8", SLURM_PTY_PORT="1")
        self.succeeds("devices", SLURM_STEP_NUM_TASKS="8", HALYARD_SEPARATE_COPIES="1")
        self.accepted(["SLURM_STEP_NUM_TASKS=8 | devices"])

    def test_harmless_differences(self):
        self.accepted(["mdrun -s a/topol -nsteps 1 -json r -g one",
                       "OMP_NUM_THREADS=2 | mdrun -nsteps 01 -s b/topol -ntomp 2 -pin off -nb cpu -dlb auto -g two"])
        self.assertEqual([rank["threads"] for rank in self.result("r.json")["ranks"]], [1, 2])
        self.assertIn("Finished mdrun", self.text("one.log"))


if __name__ == "__main__":
    unittest.main()
