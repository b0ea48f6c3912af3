"""The program on several ranks and hosts. Each class is one test of CTest."""
import collections
import json
import os
import re
import subprocess
import sys
import time
import unittest
from pathlib import Path

from harness import HALYARD, Case, energy_blocks

MPIEXEC, FAILING = os.environ["MPIEXEC"], os.environ["FAILING"]
RUN = "mdrun -case water -nb cpu -npme 1 -nstlist 10 -noconfout -notunepme -dlb no"
SKIPPED = 77


def read_trace(text):
    """The spans, as (begin, end, name) in microseconds, by rank and track."""
    events = json.loads(text)["traceEvents"]
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    spans = collections.defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            span = event["ts"], event["ts"] + event["dur"], event["name"]
            spans[event["pid"] - 1, tracks[event["tid"]]].append(span)
    return spans


class Traced(Case):
    def assert_one_clock(self, spans, ranks, slack):
        """No rank leaves the last sum of the energies before another has entered it."""
        sums = [[span for span in spans[rank, "host"] if span[2] == "MPI_Allreduce"][-1] for rank in range(ranks)]
        self.assertLess(max(begin for begin, _, _ in sums), min(end for _, end, _ in sums) + slack)


class Streams(Traced):
    def test_overlap_and_trace(self):
        self.succeeds(f"{RUN} -nsteps 4 -trace trace", ranks=3, program=FAILING)
        self.assertRegex(self.text("md.log"), r"Halo overlap: [\d.]+% of .*\n.* 2 samples")
        spans = read_trace(self.text("trace.json"))
        self.assert_one_clock(spans, 3, slack=0.01)
        for rank in range(2):
            host = spans[rank, "host"]
            self.assertLessEqual({"Step", "MPI_Isend", "MPI_Irecv", "MPI_Waitall"}, {name for _, _, name in host})
            self.assertIn("Pack, unpack", {name for _, _, name in spans[rank, "mesh"]})
            # The adversary works only while the host waits for it, so that is where its events must fall.
            waits = [span for span in host if span[2] == "Waiting for the device"]
            self.assertGreater(len(spans[rank, "nonlocal"]), 20)
            for begin, end, _ in spans[rank, "nonlocal"]:
                self.assertTrue(any(first - 5 < begin <= end < last + 5 for first, last, _ in waits))


def segment_creators():
    return [line.split()[4] for line in Path("/proc/sysvipc/shm").read_text().splitlines()]


class Failures(Case):
    def test_the_job_ends_with_no_speed(self):
        for fault, rank in ("error", 0), ("error", 2), ("kill", 1):
            with self.subTest(fault=fault, rank=rank):
                # Each part of the launcher's line starts one rank.
                parts = [f"env {f'FAULT={fault}' if r == rank else ''} {FAILING} {RUN} -nsteps -1 -json result"
                         for r in range(3)]
                process = self.start("-np 1 " + " : -np 1 ".join(parts), program=MPIEXEC)
                _, err = process.communicate(timeout=180)
                when, faulty = self.text("fault").split()
                (self.folder / "fault").unlink()
                deadline = int(when) + 10
                self.assertLessEqual(time.time(), deadline)
                self.assertNotEqual(process.returncode, 0)
                self.assertEqual(err.count("fallen off the bus"), fault == "error", err)
                self.assertIn(0, energy_blocks(self.text("md.log")))
                self.assertNotIn("Performance:", err + self.text("md.log"))
                self.assertNotIn("result.json", self.names())
                self.assertRegex(self.text("md.log"), r"staged in shared memory += 3 of 3 pairs")
                # The launcher may return while the ranks that it has killed are still dying.
                while faulty in segment_creators() and time.time() < deadline:
                    time.sleep(0.05)
                self.assertNotIn(faulty, segment_creators())


class Segments(Case):
    """The limits are those of an IPC namespace that only the test's job is in."""
    MESH = RUN.replace("-npme 1", "-npme 0") + " -nsteps 20 -json result"

    def setUp(self):
        super().setUp()
        probe = subprocess.run(["unshare", "-ri", "sh", "-c", "echo 0 > /proc/sys/kernel/shmmni"], text=True,
                               capture_output=True)
        if probe.returncode:
            self.skipTest(f"an IPC namespace cannot be limited here: {probe.stderr.strip()}")

    def limited(self, limit, value, flags=""):
        return self.succeeds(f"-ri sh -c 'echo {value} > /proc/sys/kernel/{limit} && "
                             f"exec {MPIEXEC} -np 2 {HALYARD} {self.MESH} {flags}'", program="unshare")

    def valid_result(self):
        result = json.loads(self.text("result.json"))
        self.assertEqual(result["verdict"], "VALID")
        return result

    def test_none_at_all(self):
        self.limited("shmmni", 0, "-shm")
        self.assertRegex(self.text("md.log"), r"shared memory refused += on rank 0, shmget failed: No space")
        result = self.valid_result()
        self.assertEqual(result["not_applied"]["flags"], ["-shm"])
        self.assertEqual(result["transports"]["shared_memory_pairs"], 0)
        self.assertIn("shmget", result["transports"]["shared_memory_refused"])
        self.assertIsNone(result["transports"]["shared_memory_lost"])

    def test_enough_for_the_test_but_not_for_the_run(self):
        for limit, value in ("shmmax", 4096), ("shmmni", 5):
            with self.subTest(limit=limit):
                done = self.limited(limit, value)
                for text in done.stderr, self.text("md.log"):
                    self.assertRegex(text, r"Shared memory ran out during the run.*shmget failed")
                transports = self.valid_result()["transports"]
                self.assertIsNone(transports["shared_memory_refused"])
                self.assertIn("shmget", transports["shared_memory_lost"])

    def test_each_rank_in_its_own_namespace(self):
        self.succeeds(f"-r {MPIEXEC} -np 2 unshare -i {HALYARD} {self.MESH}", program="unshare")
        self.assertRegex(self.text("md.log"), r"shared memory refused += .*another IPC namespace")
        self.assertEqual(self.valid_result()["transports"]["shared_memory_pairs"], 0)


class Network(Traced):
    APART = "-rnup --mount-proc --kill-child"

    def setUp(self):
        super().setUp()
        version = subprocess.run([MPIEXEC, "--version"], text=True, capture_output=True).stdout
        if re.search(r"HYDRA.*\s+Version: +4\.0\b", version):
            self.skipTest("over UCX's TCP, MPICH 4.0 hangs in MPI_Finalize if one rank is late")
        probe = subprocess.run(f"unshare {self.APART} --time ip link add name cable type veth", shell=True, text=True,
                               capture_output=True)
        if probe.returncode:
            self.skipTest(f"network namespaces cannot be made here: {probe.stderr.strip()}")

    def two_hosts_agree_with_one(self, run):
        """Returns the bytes that went between them."""
        self.succeeds(f"{run} -nsteps 20 -g one", ranks=4)
        script = Path(__file__).resolve().parent / "two_hosts"
        done = self.succeeds(f"{self.APART} {script} {MPIEXEC} -np 4 {HALYARD} {run} -nsteps 20 -g two -trace trace",
                             program="unshare")
        log = self.text("two.log")
        self.assertEqual(re.findall(r"^ +\d +(\w+) +(?:domain|PME)\b", log, re.MULTILINE), 2 * ["near"] + 2 * ["far"])
        self.assertRegex(log, r"transport += staged for 2 of 6 pairs of ranks, gpu-aware for 4\n")
        self.assertRegex(log, r"staged in shared memory += 2 of 2 pairs")
        one, two = energy_blocks(self.text("one.log")), energy_blocks(log)
        for step in 0, 20:
            for term in "LJ (SR)", "Coulomb (SR)", "Coul. recip.", "Kinetic En.":
                self.assertAlmostEqual(two[step][term] / one[step][term], 1, delta=2e-5)  # a printed digit or two
        self.assert_one_clock(read_trace(self.text("trace.json")), 4, slack=1e6)  # the hosts' clocks are 1e9 apart
        return int(re.search(r"carried (\d+)", done.stdout)[1])

    def test_a_pme_rank_on_the_far_host(self):
        # Two thirds of the atoms' positions and forces cross for PME alone.
        self.assertGreater(self.two_hosts_agree_with_one(RUN), 20 * 1900 * 32)

    # Each rank reads some parts of the grid in a neighbour's memory, and gets the others by MPI.
    def test_a_mesh_over_both_hosts(self):
        self.two_hosts_agree_with_one(RUN.replace("-npme 1", "-npme 0"))


class Memory(Case):
    def peak(self, domains, tiles, pme_ranks):
        """The largest domain rank's, over the life of its process, and the result's figure for it."""
        run = (f"{HALYARD} mdrun -case water -nb cpu -replicate {tiles} -npme {pme_ranks} -nsteps 0 -nstlist 10 "
               "-json result")
        # A rank's peak counts the pages that it reads in the other ranks' message pools, which are large in MPICH.
        self.succeeds(f"MPIR_CVAR_CH4_SHM_POSIX_IQUEUE_NUM_CELLS=8 {MPIEXEC} -np {domains} "
                      f"time -a -o kilobytes.{domains} -f %M {run}" + f" : -np 1 {run}" * pme_ranks, program="env")
        peaks = [1024 * int(line) for line in self.text(f"kilobytes.{domains}").split()]
        self.assertEqual(len(peaks), domains)
        self.assertIn("confout.gro", self.names())
        reported = [rank["memory"]["host_bytes"] for rank in self.result("result.json")["ranks"]]
        return max(peaks), max(reported[:domains])

    # Each domain has 48,000 atoms. In much smaller ones, MPI's own shared pages are most of the growth.
    def assert_flat(self, pme_ranks):
        (small, _), (large, reported) = self.peak(2, "4 4 2", pme_ranks), self.peak(16, "8 8 4", pme_ranks)
        self.assertLess(large, 1.2 * small)
        self.assertLess(large, 1.1 * reported)  # which is taken before the verdict and the output

    def test_a_rank_needs_no_more_in_a_job_eight_times_as_large(self):
        self.assert_flat(pme_ranks=1)

    def test_nor_if_it_shares_the_mesh(self):
        self.assert_flat(pme_ranks=0)


if __name__ == "__main__":
    result = unittest.main(exit=False).result
    sys.exit(1 if not result.wasSuccessful() else SKIPPED if result.skipped else 0)
