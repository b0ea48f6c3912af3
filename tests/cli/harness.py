"""Runs the program in an empty folder. CTest names it, and the launcher, in the environment."""
import os
import re
import shlex
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

HALYARD = os.environ["HALYARD"]
WATER = (Path(__file__).resolve().parents[2] / "inputs/water.tpr").read_bytes()
PATIENCE = 180  # seconds, after which a run counts as hung


def energy_blocks(log):
    """The terms of each block before the averages, by step."""
    blocks = {}
    pattern = r"^ {11}Step {11}Time\n *(\d+) +\S+\n\n   Energies \(kJ/mol\)\n(.*?)\n\n"
    for step, text in re.findall(pattern, log, re.DOTALL | re.MULTILINE):
        fields = [[row[k:k + 15].strip() for k in range(0, len(row), 15)] for row in text.split("\n")]
        blocks[int(step)] = dict(zip(sum(fields[::2], []), map(float, sum(fields[1::2], []))))
    return blocks


def read_frame(path):
    """The positions and the forces of a single-precision .trr frame, as bytes."""
    data = path.read_bytes()
    box, _, _, _, _, x, v, f = struct.unpack_from(">8i", data, 32)
    start = 84 + box
    return data[start:start + x], data[start + x + v:start + x + v + f]


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def start(self, arguments, ranks=1, program=HALYARD, **environment):
        """One rank runs without the launcher. No GPU is visible, so that every machine gives the same answers."""
        launch = [os.environ["MPIEXEC"], "-np", str(ranks)] if ranks > 1 else []
        process = subprocess.Popen([*launch, program, *shlex.split(arguments)], cwd=self.folder, text=True,
                                   env={**os.environ, "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": "",
                                        **environment},
                                   stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        self.addCleanup(self.end, process)
        return process

    @staticmethod
    def end(process):
        process.terminate()  # which the launcher passes on to its ranks
        try:
            process.wait(10)
        finally:
            process.kill()

    def finish(self, process, status=0):
        out, err = process.communicate(timeout=PATIENCE)
        self.assertEqual(process.returncode, status, err)
        self.assertNotRegex(err, "Sanitizer|runtime error")
        return subprocess.CompletedProcess(process.args, status, out, err)

    def succeeds(self, arguments, **how):
        return self.finish(self.start(arguments, **how))

    def fails(self, arguments, status, cause, **how):
        """Expects the status, one message that matches `cause`, and no speed."""
        done = self.finish(self.start(arguments, **how), status)
        messages = re.findall(r"halyard: error: (.*)", done.stderr)
        self.assertEqual(len(messages), 1, done.stderr)
        self.assertRegex(messages[0], cause)
        self.assertNotIn("Performance:", done.stderr)
        self.assertEqual(done.stdout, "")
        return messages[0]

    def names(self):
        return sorted(path.name for path in self.folder.iterdir())

    def text(self, name):
        return (self.folder / name).read_text()
