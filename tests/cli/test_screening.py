"""`screen`: its findings, its rules, and members that hang."""
import json
import os
import re
import signal
import socket
import time
import unittest
from pathlib import Path

from harness import PATIENCE, ROOT, Case
from records import set_speed

HOST = socket.gethostname()
SCREEN = "screen -case water -nsteps 1 -tolerance 99"


class Screening(Case):
    def findings(self):
        return [member["screening"]["finding"] for member in self.result("screen.json")]

    def await_words(self, process, words):
        text = b""
        while words not in text:
            more = os.read(process.stderr.fileno(), 4096)
            self.assertTrue(more, text)
            text += more
        return time.monotonic()

    def test_slow_member(self):
        process = self.start_apart(2 * ["screen -case water -nsteps -1 -nstlist 5 -resetstep 0 -tolerance 50 -v"])
        # Rank 0 shows its progress, and is then held for eight times as long as it has run.
        start = self.await_words(process, b"members")
        running = max(self.await_words(process, b"\rstep") - start, 0.5)
        self.signal_rank(0, signal.SIGSTOP)
        self.signal_rank(1, signal.SIGTERM)
        time.sleep(8 * running)
        self.signal_rank(0, signal.SIGTERM)
        self.signal_rank(0, signal.SIGCONT)
        done = self.finish(process, 4)
        self.assertEqual(self.findings(), ["slow", "ok"])
        self.assertIn(f"\n{HOST} rank 0: slow: ", done.stdout)
        self.assertIn(f"halyard: error: 1 of 2 did not pass: {HOST} rank 0 (slow)", done.stderr)
        self.assertIn(f"\n{HOST} rank 0: slow: ", self.finish(self.start("report screen.json"), 4).stdout)

    def test_wrong_and_failed_members(self):
        run = f"{os.environ['HALYARD_WRONG']} screen -case water -nsteps 5"
        done = self.finish(self.start(f"-np 1 {run} : -np 1 env WRONG=1 {run} : -np 1 {run} -nb gpu",
                                      program=os.environ["MPIEXEC"]), 2)
        self.assertEqual(self.findings(), ["ok", "wrong", "failed"])
        self.assertRegex(done.stdout, rf"\n{HOST} rank 1: wrong: forces.*\n{HOST} rank 2: failed: -nb gpu asks")
        self.finish(self.start("report screen.json"), 2)

    def test_whole_nodes(self):
        self.succeeds("screen -per node -case water -nsteps 5", ranks=2)
        self.assertEqual(self.names(), ["screen.json"])
        node, = self.result("screen.json")
        self.assertEqual((node["member"]["name"], len(node["ranks"]), node["screening"]["finding"]), (HOST, 2, "ok"))

    def test_no_member_can_start(self):
        self.fails("screen -case water -nb gpu", 1, "-nb gpu asks", ranks=2)
        self.assertEqual(self.names(), [])

    def test_baseline(self):
        self.succeeds("mdrun -case water -nsteps 1 -noconfout -json base")
        self.succeeds(f"{SCREEN} -baseline base.json")
        self.succeeds("report screen.json")
        # The same run, had it taken a ten-thousandth of the time.
        base = self.result("base.json")
        set_speed(base, 1e4 * base["ns_per_day"])
        (self.folder / "base.json").write_text(json.dumps(base))
        for command in f"{SCREEN} -baseline base.json", "report screen.json":
            self.assertRegex(self.finish(self.start(command), 4).stdout, "rank 0: slow: .* below the baseline")
        self.assertEqual(self.findings(), ["slow"])

    def test_bad_rules(self):
        other = ROOT / "tests/cli/results/one_rank.json"
        self.fails(f"{SCREEN} -replicate 2 1 1 -baseline '{other}'", 1, "baseline .* is of another case", ranks=2)
        self.fails(f"{SCREEN} -baseline '{other}'", 1, "without -nostrict: .*(commit|release)")
        self.fails(f"{SCREEN} -baseline absent.json", 1, r"absent\.json: No such file")
        self.fails(f"{SCREEN} -maxh 1 -deadline 60", 1, "-deadline 60 must be longer than -maxh")
        self.assertEqual(self.names(), [])

    def test_required_members(self):
        self.succeeds(f"{SCREEN} -members 2", ranks=2)
        # Two ranks on one GPU have one name.
        members = self.result("screen.json")
        members[1]["member"]["name"] = members[0]["member"]["name"]
        (self.folder / "shared.json").write_text(json.dumps(members))
        for command in f"{SCREEN} -members 2", "report screen.json", "report shared.json":
            self.assertIn("has only 1 of the 2 members", self.finish(self.start(command), 2).stderr)
        self.assertEqual(self.findings(), ["ok"])


class Hangs(Case):
    """The jobs of a test run side by side, because they spend their time in waiting."""
    DEADLINE = 8  # seconds, which a healthy member must never need

    def launch(self, name, places, flags=""):
        """A rank for each of the places at which tests/cli/hanging.c can hang; a healthy one for any other word."""
        run = f"{os.environ['HALYARD_HANGING']} {SCREEN} -deadline {self.DEADLINE} -json {name} {flags}"
        ranks = [f"-np 1 env HANG={place} HANG_NOTE={name}.{r}.pid {run}" for r, place in enumerate(places.split())]
        return self.start(" : ".join(ranks), program=os.environ["MPIEXEC"])

    def assert_ended(self, name, hung):
        notes = list(self.folder.glob(f"{name}.*.pid"))
        self.assertEqual(len(notes), hung)
        deadline = time.monotonic() + PATIENCE
        for note in notes:
            while self.is_alive(note.read_text()):
                self.assertLess(time.monotonic(), deadline)
                time.sleep(0.05)

    @staticmethod
    def is_alive(pid):
        try:
            return "(zombie)" not in Path(f"/proc/{pid}/status").read_text()
        except OSError:
            return False

    def test_members_that_hang(self):
        lone = {"node": (self.launch("node", "no set_up", "-per node"), f"^{HOST} hangs: .* its set-up"),
                "rank": (self.launch("rank", "steps"), f"^{HOST} rank 0 hangs: .* its steps")}
        jobs = {"driver": ("driver no no", ["its driver", None, None]),
                "set_up": ("no set_up no", [None, "its set-up", None]),
                "run": ("frozen steps no verdict no", ["its steps", "its steps", None, "its verdict", None])}
        processes = {name: self.launch(name, places) for name, (places, _) in jobs.items()}
        for name, (_, causes) in jobs.items():
            done = self.finish(processes[name], 2)
            self.assertEqual(len(re.findall(r"halyard: error: \d of \d did not pass", done.stderr)), 1, done.stderr)
            self.assertEqual("so " + HOST in done.stderr, causes[0] is not None)
            members = self.result(f"{name}.json")
            self.assertEqual([(member["member"]["name"], member["screening"]["finding"]) for member in members],
                             [(f"{HOST} rank {r}", "failed" if cause else "ok") for r, cause in enumerate(causes)])
            for r, cause in enumerate(causes):
                if cause:
                    self.assertRegex(done.stdout, f"rank {r}: failed: it hangs.*{cause}")
            self.assertEqual(self.finish(self.start(f"report {name}.json"), 2).stdout, done.stdout)
            self.assert_ended(name, len(causes) - causes.count(None))
        for name, (process, cause) in lone.items():
            message, = re.findall("halyard: error: (.*)", self.finish(process, 2).stderr)
            self.assertRegex(message, cause)
            self.assert_ended(name, 1)


if __name__ == "__main__":
    unittest.main()
