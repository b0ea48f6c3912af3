"""A finished run keeps its verdict and its speed, and earlier files survive, whatever goes wrong with the outputs."""
import json
import os
import resource
import shlex
import signal
import subprocess
import unittest

from harness import HALYARD, PATIENCE, ROOT, Case

RUN = "mdrun -case water -nsteps 1 -json r"
ENDLESS = "mdrun -case water -nsteps -1 -nstlist 5 -json r"
REPORT = f"report '{ROOT}/tests/cli/version_1.json'"


class Outputs(Case):
    def assert_told(self, text):
        self.assertRegex(text, r"(?s)Verdict: VALID\n.*\nPerformance: ")

    def assert_stored(self, name="r.json"):
        result = self.result(name)
        self.assertEqual(result["verdict"], "VALID")
        self.assertGreater(result["ns_per_day"], 0)

    def ends_with_error(self, process, cause):
        done = self.finish(process, 2)
        self.assertEqual(done.stderr.count("halyard: error: "), 1)
        self.assertRegex(done.stderr, f"halyard: error: {cause}")
        return done

    def assert_kept(self, process, cause):
        self.assert_told(self.ends_with_error(process, cause).stderr)
        self.assert_stored()
        self.assert_told(self.text("md.log"))
        self.assertRegex(self.text("md.log"), rf"\nThe run failed: {cause}.*\n\Z")

    def write_old(self, *names):
        for name in names:
            (self.folder / name).write_text("old")


class Failures(Outputs):
    def test_configuration(self):
        (self.folder / "confout.gro").symlink_to("/dev/full")
        self.assert_kept(self.start(f"{RUN} -trace t", ranks=3), r"cannot write.*confout\.gro")
        self.assertTrue(json.loads(self.text("t.json"))["traceEvents"])

    def test_configuration_that_cannot_be_opened_leaves_no_rank_waiting(self):
        process = self.start_apart(2 * [f"{ENDLESS} -replicate 2 1 1 -npme 0"])
        self.await_first_step(process)
        (self.folder / "confout.gro").mkdir()
        self.signal_rank(0, signal.SIGTERM)
        self.assert_kept(process, "cannot write confout.gro: Is a directory")

    def test_trace(self):
        (self.folder / "t.json").symlink_to("/dev/full")
        self.assert_kept(self.start(f"{RUN} -trace t"), r"cannot write.*t\.json")
        self.assertIn("confout.gro", self.names())

    def limited(self, size, flags):
        """A run whose files may not grow beyond `size` once it has begun."""
        process = self.start(f"{ENDLESS} {flags}")
        self.await_first_step(process)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, 2 * (size,))
        return process

    def test_half_a_configuration_does_not_replace_a_whole_one(self):
        self.write_old("confout.gro")
        process = self.limited(150000, "-nobackup -set nstlog=0")
        process.terminate()
        self.assert_kept(process, r"cannot write.*confout\.gro")
        self.assertEqual((self.names(), self.text("confout.gro")), (["confout.gro", "md.log", "r.json"], "old"))

    def test_log_that_fills_up_stops_an_endless_run(self):
        process = self.limited(30000, "-noconfout -set nstlog=1")
        self.assert_told(self.ends_with_error(process, r"cannot write.*md\.log").stderr)
        self.assert_stored()

    def test_log_that_cannot_begin(self):
        (self.folder / "md.log").symlink_to("/dev/full")
        self.fails(ENDLESS, 2, r"cannot write.*md\.log", ranks=2)

    def test_result(self):
        (self.folder / "r.json").symlink_to("/dev/full")
        done = self.ends_with_error(self.start(f"{RUN} -quiet"), r"cannot write.*r\.json.*on standard output")
        self.assert_told(done.stderr)
        self.assert_told(self.text("md.log"))
        (self.folder / "copy.json").write_text(done.stdout)
        self.assert_stored("copy.json")
        self.assertIn("confout.gro", self.names())

    def test_result_of_a_screening(self):
        (self.folder / "screen.json").symlink_to("/dev/full")
        done = self.ends_with_error(self.start("screen -case water -nsteps 1"), r"cannot write.*screen\.json")
        records, table = done.stdout.split("\n", 1)
        self.assertEqual(json.loads(records)[0]["verdict"], "VALID")
        self.assertIn("1 ok", table)

    def test_disk_that_fills_during_the_run(self):
        mount = "mkdir -p disk && mount -t tmpfs -o size=1m disk disk"
        if subprocess.run(["unshare", "-rm", "sh", "-c", mount], cwd=self.folder, capture_output=True).returncode:
            self.skipTest("a small disk cannot be made here")
        script = f"""{mount} && cd disk || exit
            {shlex.quote(HALYARD)} {ENDLESS} -set nstlog=0 &
            until grep -qs Energies md.log || ! kill -0 $!; do sleep 0.05; done
            cat /dev/zero > filler
            kill $!; wait $!; status=$?
            rm filler; cp -r . ..; exit $status"""
        self.assert_kept(self.start(f"-rm sh -c {shlex.quote(script)}", program="unshare"), r"cannot write.*confout")
        self.assertEqual(self.names(), ["disk", "md.log", "r.json"])

    def test_closed_pipe(self):
        for arguments, status, name in (RUN, 0, "r.json"), ("screen -case water -nsteps 1", 2, "screen.json"):
            reader, writer = os.pipe()
            os.close(reader)
            done = subprocess.run([HALYARD, *arguments.split(), "-nb", "cpu"], cwd=self.folder, stdout=writer,
                                  stderr=writer, timeout=PATIENCE, env={**os.environ, "OMP_NUM_THREADS": "1"})
            os.close(writer)
            self.assertEqual(done.returncode, status)
            self.assertIn('"verdict": "VALID"', self.text(name))
        self.assertIn("Finished mdrun", self.text("md.log"))

    def test_report(self):
        (self.folder / "t.csv").symlink_to("/dev/full")
        done = self.ends_with_error(self.start(f"{REPORT} -csv t -html page"), r"cannot write.*t\.csv")
        self.assertIn("VALID", done.stdout)
        page = self.text("page.html")
        self.assertIn("</html>", page)
        limited = f"--fsize=1000 {shlex.quote(HALYARD)} {REPORT} -html page -nobackup"
        self.ends_with_error(self.start(limited, program="prlimit"), r"cannot write.*page\.html")
        self.assertEqual((self.names(), self.text("page.html")), (["page.html", "t.csv"], page))


class SeveralWriters(Outputs):
    RUN = "mdrun -case peptide-38k -nsteps 0 -npme 0"

    def assert_same_atoms(self, name, other):
        """Positions may differ by a cell vector, which the unit tests check."""
        first, second = ([line[:20] + line[44:] for line in self.text(n).splitlines()] for n in (name, other))
        self.assertGreater(len(first), 38000)
        self.assertEqual(first, second)

    def test_they_write_what_one_rank_does(self):
        self.succeeds(f"{self.RUN} -c one")
        self.succeeds(f"{self.RUN} -c four", ranks=4)
        self.assert_same_atoms("one.gro", "four.gro")

        # The second rank stands for another node, with a disk of its own that holds the draft of a killed run.
        mount = "mount -t tmpfs disk disk && touch disk/.halyard.1.part"
        (self.folder / "disk").mkdir()
        if subprocess.run(["unshare", "-m", "sh", "-c", mount], cwd=self.folder, capture_output=True).returncode:
            self.skipTest("a disk cannot be made here")
        line = f"{shlex.quote(HALYARD)} {self.RUN} -c disk/local"
        self.succeeds(f"-np 1 {line} : -np 1 unshare -m sh -c {shlex.quote(f'{mount} && exec {line}')} : -np 1 {line}",
                      program=os.environ["MPIEXEC"])
        self.assert_same_atoms("one.gro", "disk/local.gro")

    def test_one_of_them_fails(self):
        process = self.start_apart(2 * [f"{ENDLESS} -replicate 2 2 2 -npme 0"])
        self.await_first_step(process)
        resource.prlimit(int(self.text("pid.1")), resource.RLIMIT_FSIZE, (1200000, 1200000))
        self.signal_rank(0, signal.SIGTERM)
        self.assert_kept(process, "cannot write confout.gro: File too large")
        self.assertEqual(self.names(), ["md.log", "pid.0", "pid.1", "r.json"])


class EarlierFiles(Outputs):
    def test_links_are_written_through(self):
        store = self.folder / "store"
        store.mkdir()
        (store / "next.json").symlink_to("kept.json")
        (self.folder / "r.json").symlink_to("store/next.json")
        (self.folder / "md.log").symlink_to(store / "kept.log")
        for flags, more in ("", set()), ("-nobackup", set()), ("", {"#kept.json.1#", "#kept.log.1#"}):
            self.succeeds(f"{RUN} -noconfout {flags}")
            self.assertEqual([path.is_symlink() for path in self.folder.glob("*.*")], [True, True])
            self.assertEqual({path.name for path in store.iterdir()}, {"next.json", "kept.json", "kept.log"} | more)
            self.assert_stored("store/kept.json")

    def test_link_to_standard_output(self):
        (self.folder / "r.json").symlink_to("/dev/stdout")
        self.succeeds(f"""-c '"$0" {RUN} -noconfout > out' {shlex.quote(HALYARD)}""", program="sh")
        self.assertEqual(self.names(), ["md.log", "out", "r.json"])
        self.assert_stored("out")

    def test_links_that_cannot_be_followed(self):
        (self.folder / "r.json").symlink_to("r.json")
        self.fails(RUN, 1, r"cannot write r\.json: Too many levels")
        (self.folder / "t.json").symlink_to("md.log")
        self.fails("mdrun -case water -json t", 1, r"md\.log would be written twice")

    def test_nobackup_keeps_them_until_the_new_ones_are_whole(self):
        self.write_old("confout.gro", "md.log", "r.json")
        self.succeeds(f"{RUN} -nobackup")
        self.assertEqual(self.names(), ["confout.gro", "md.log", "r.json"])
        self.assert_stored()

        self.write_old("confout.gro", "md.log", "r.json")
        process = self.start(f"{ENDLESS} -nobackup")
        self.await_first_step(process)
        process.kill()
        process.communicate(timeout=PATIENCE)
        self.assertEqual(self.names(), ["#md.log.1#", "#r.json.1#", "confout.gro", "md.log"])
        self.assertEqual([self.text(name) for name in self.names()[:3]], 3 * ["old"])

    def test_second_job_in_the_folder(self):
        first = self.start(f"{ENDLESS} -nobackup -label first")
        self.await_first_step(first)
        self.fails(f"{RUN} -nobackup", 1, r"another job is writing md\.log")
        self.assertEqual(self.names(), ["md.log"])

        self.succeeds(f"{RUN} -nobackup -label second -g other")
        first.terminate()
        self.finish(first)
        self.assertEqual(self.names(),
                         ["#confout.gro.1#", "#r.json.1#", "confout.gro", "md.log", "other.log", "r.json"])
        self.assertEqual([self.result(name)["label"] for name in ("r.json", "#r.json.1#")], ["first", "second"])


if __name__ == "__main__":
    unittest.main()
