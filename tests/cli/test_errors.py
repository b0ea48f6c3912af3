"""Whatever is wrong, and on any number of ranks: one message, the documented status, no hang and no lost file."""
import unittest

from harness import WATER, Case


class Refusals(Case):
    def refused(self, arguments, cause, rank_counts=(3,), **environment):
        (self.folder / "md.log").write_text("old")
        before = self.names()
        for ranks in rank_counts:
            with self.subTest(ranks=ranks):
                self.fails(arguments, 1, cause, ranks=ranks, **environment)
                self.assertEqual(self.names(), before)
                self.assertEqual(self.text("md.log"), "old")

    def test_missing_file(self):
        self.refused("mdrun -s absent", r"absent\.tpr.*No such file", rank_counts=[1, 3])

    def test_damaged_file(self):
        (self.folder / "topol.tpr").write_bytes(WATER[:len(WATER) // 2])
        self.refused("mdrun", r"topol\.tpr")

    def test_huge_file(self):
        """Reading it would take minutes, and more memory than a machine has."""
        for start, cause in (b"", "not a GROMACS run input"), (WATER, r"damaged.*size"):
            with open(self.folder / "topol.tpr", "wb") as file:
                file.write(start)
                file.truncate(1 << 40)
            self.refused("mdrun", cause, rank_counts=[1])

    def test_unknown_case(self):
        self.refused("forces -case wasser", "wasser.*water", rank_counts=[1])

    def test_bad_flag(self):
        self.refused("mdrun -case water -nstpes 5", "-nstpes.*-nsteps")

    def test_bad_change(self):
        self.refused("mdrun -case water -set rcolomb=1", "rcolomb.*rcoulomb")

    def test_too_many_atoms_for_a_frame(self):
        self.refused("forces -case water -replicate 40 40 40", r"\.trr.*178956970 atoms", rank_counts=[1])

    def test_system_too_large_for_the_device(self):
        self.refused("mdrun -case water -replicate 45 45 45", r"needs about .* GB.* has .* GB|a rank can hold")

    def test_impossible_grid(self):
        self.refused("mdrun -case water -nsteps 0 -dd 5 1 1", "-dd")

    def test_no_peer_transport(self):
        self.refused("mdrun -case water -nb cpu -transport peer", "peer")

    def test_no_gpu(self):
        self.refused("mdrun -case water -nb gpu", r"-nb gpu.*\(cuda: .+\)")

    def test_no_gpu_for_the_pme_rank_alone(self):
        self.refused("mdrun -case water -nb cpu -pme gpu", r"-pme gpu.*\(cuda: .+\)", rank_counts=[3])

    def test_threads_that_contradict_the_environment(self):
        self.refused("mdrun -case water -ntomp 2", "-ntomp 2.*OMP_NUM_THREADS=1", rank_counts=[1])

    def test_output_in_a_missing_folder(self):
        self.refused("mdrun -case water -c absent/last", r"absent/last\.gro.*No such file")

    def test_result_in_a_missing_folder(self):
        self.refused("mdrun -case water -json absent/a", r"absent/a\.json.*No such file", rank_counts=[1])

    def test_two_outputs_of_one_name(self):
        self.refused("mdrun -case water -json a -trace ./a.json", r"/a\.json would be written twice", rank_counts=[1])

    def test_output_that_is_a_folder(self):
        (self.folder / "forces.trr").mkdir()
        self.refused("forces -case water", r"forces\.trr.*directory", rank_counts=[1])

    def test_output_that_is_another_file(self):
        (self.folder / "topol.tpr").write_bytes(WATER)
        (self.folder / "a.gro").symlink_to("topol.tpr")
        (self.folder / "b.gro").symlink_to("md.log")
        self.refused("mdrun -nobackup -c a", r"same file as topol\.tpr", rank_counts=[1])
        self.refused("mdrun -nobackup -c b", r"same file as md\.log", rank_counts=[1])
        self.assertEqual((self.folder / "topol.tpr").read_bytes(), WATER)


class Failures(Case):
    def failed(self, arguments, cause):
        for ranks in 1, 3:
            with self.subTest(ranks=ranks):
                message = self.fails(f"{arguments} -json result", 2, cause, ranks=ranks)
                self.assertIn(f"The run failed: {message}", self.text("md.log"))
                self.assertNotRegex(self.text("md.log"), "Performance:|Finished")
                result = self.result("result.json")
                self.assertEqual((result["verdict"], result["ns_per_day"], result["error"]), ("FAILED", None, message))

    def test_system_that_blows_up(self):
        (self.folder / "topol.tpr").write_bytes(self.exploding_water())
        (self.folder / "confout.gro").write_text("old")
        self.failed("mdrun -nsteps 40 -nstlist 10", r"step \d+")
        self.assertEqual(self.text("confout.gro"), "old")


if __name__ == "__main__":
    unittest.main()
