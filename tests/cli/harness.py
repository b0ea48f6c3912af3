"""Runs the program in an empty folder. CTest names it, and the launcher, in the environment."""
import json
import os
import re
import shlex
import struct
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

import jsonschema

HALYARD = os.environ["HALYARD"]
ROOT = Path(__file__).resolve().parents[2]
WATER = (ROOT / "inputs/water.tpr").read_bytes()
# A pair list that has no buffer and is never renewed, so that the last forces are wrong.
STALE_LIST = "-set verlet-buffer-tolerance=-1 -set rlist=0.9 -set nstlist=100 -nsteps 99"
PATIENCE = 180  # seconds, after which a run counts as hung


def closed(part):
    """Makes a part of the schema refuse fields that it does not describe."""
    return {"additionalProperties": False, **part} if "properties" in part and "type" in part else part


SCHEMA = jsonschema.Draft7Validator(json.loads((ROOT / "docs/result.schema.json").read_text(), object_hook=closed))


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
        process = subprocess.Popen([*launch, program, *shlex.split(arguments)], cwd=self.folder, errors="replace",
                                   env={**os.environ, "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": "",
                                        "HIP_VISIBLE_DEVICES": "-1",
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
        return (self.folder / name).read_text(errors="replace")

    def result(self, name):
        result = json.loads((self.folder / name).read_bytes().decode())
        SCHEMA.validate(result)
        return result

    def await_first_step(self, process, name="md.log"):
        deadline = time.monotonic() + PATIENCE
        while not ((self.folder / name).exists() and energy_blocks(self.text(name))):
            self.assertIsNone(process.poll())
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)

    def exploding_water(self):
        # In a .tpr file the velocities follow the positions, whose bytes a .trr frame shows.
        self.succeeds("forces -case water -g probe -o probe")
        positions, _ = read_frame(self.folder / "probe.trr")
        start = WATER.index(positions[:12]) + len(positions)
        return WATER[:start] + struct.pack(">f", 1e5) + WATER[start + 4:]

    def start_apart(self, members):
        """Starts a rank for each of the command lines. Rank R leaves its process's id in the file pid.R."""
        ranks = [f"sh -c 'echo $$ > pid.{r}; exec \"$@\"' sh {shlex.quote(HALYARD)} {line}"
                 for r, line in enumerate(members)]
        return self.start("-np 1 " + " : -np 1 ".join(ranks), program=os.environ["MPIEXEC"])

    def signal_rank(self, rank, number):
        os.kill(int(self.text(f"pid.{rank}")), number)
