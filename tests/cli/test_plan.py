"""`halyard plan`, and that a run does what it says."""
import json
import unittest

from harness import Case

DIVISION = "domains", "pme_ranks", "pme_rank_grid", "fft_ranks", "idle_ranks", "rank_order"


class Plans(Case):
    def test_a_cluster_is_planned_without_mpi(self):
        done = self.succeeds("plan -case water-1m -ranks 127 -ranks-per-node 4 -nb gpu -npme 0 -json a",
                             OMPI_MCA_pml="none-such", MPIR_CVAR_CH4_NETMOD="none-such")
        self.assertEqual(self.names(), ["a.json"])
        self.assertRegex(done.stdout, r"Plan: 127 ranks: \d x \d x \d domains, \d idle\n")
        self.assertIn("127 ranks have no compact grid", done.stdout)
        found = json.loads(self.text("a.json"))
        self.assertEqual(found["machine"]["nodes"], 32)
        self.assertGreater(found["memory"]["device_bytes"], 1e6)
        self.assertGreater(found["traffic"]["between_nodes"]["messages"], 100)

    def test_a_run_chooses_the_same(self):
        for ranks, flags in (3, ""), (4, "-npme 0 -fft pencils"), (5, "-npme 2 -ddorder pp_pme"):
            with self.subTest(flags=flags):
                common = f"-case water -replicate 2 2 2 -nb cpu -ntomp 1 -nobackup {flags}"
                self.succeeds(f"plan {common} -ranks {ranks} -json plan")
                self.succeeds(f"mdrun {common} -nsteps 0 -noconfout -json run", ranks=ranks)
                planned, run = json.loads(self.text("plan.json")), self.result("run.json")
                self.assertEqual(run["verdict"], "VALID")
                for field in *DIVISION, "tasks", "search_interval", "outer_radius_nm":
                    self.assertEqual(planned["plan"][field], run["plan"][field], field)
                self.assertEqual(planned["plan"].keys(), run["plan"].keys())
                self.assertEqual(planned["memory"].keys(), run["memory"].keys())
                self.assertGreater(run["plan"]["network"]["inside_nodes"]["bytes_per_second"], 0)
                self.assertIsNone(run["plan"]["network"]["between_nodes"])

    def test_refusals(self):
        self.fails("plan -case water -ranks 0", 1, "-ranks must be at least 1")
        self.fails("plan -case water -ranks 1000000", 1, "-ranks must be at most")
        self.fails("plan -case water -latency 0", 1, "-latency takes a number from")
        self.fails("plan -case water -ranks 4 -npme 4", 1, "leaves no rank for the domains")
        self.fails("plan -case water -ranks 4 -dd 2 2 2", 1, "asks for 8 domains")
        self.fails("plan -case water -nsteps 1", 1, "does not take -nsteps")
        self.fails("mdrun -case water -ranks 4", 1, "does not take -ranks")


if __name__ == "__main__":
    unittest.main()
