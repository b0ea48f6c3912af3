"""Reads the code objects that test_all_kernels left in a folder: test_code_objects.py FOLDER. Prints their registers.

It needs an LLVM that knows gfx942 on the path, such as ROCm's.
"""
import re
import subprocess
import sys
import unittest
from pathlib import Path

# By architecture: a wavefront's lanes, a lane's vector registers, the units in which they are handed out, and the most
# wavefronts that a SIMD unit holds.
HARDWARE = {"gfx90a": (64, 512, 8, 8), "gfx942": (64, 512, 8, 8), "gfx1100": (32, 1536, 24, 16)}
CASES = "water", "peptide"
KERNELS = "pair_forces", "spread_charges", "gather_forces"


def output(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


class PlainKernels(unittest.TestCase):
    def check(self, path: str, architecture: str) -> None:
        lanes, registers, unit, most = HARDWARE[architecture]
        notes = {key: int(value) for key, value in re.findall(r"\.(\w+): +(\d+)\n", output("llvm-readelf", "-n", path))}
        used = -(-notes["vgpr_count"] // unit) * unit
        print(f"{Path(path).name:36} {notes['vgpr_count']:3} vector and {notes['sgpr_count']:3} scalar registers, "
              f"{min(registers // used, most):2} of {most} wavefronts")
        self.assertEqual(notes["wavefront_size"], lanes)
        self.assertEqual(notes["private_segment_fixed_size"], 0)
        self.assertEqual(notes["vgpr_spill_count"], 0)
        code = output("llvm-objdump", "-d", f"--mcpu={architecture}", path)
        self.assertEqual(set(re.findall(r"\b\w+_atomic_\w+", code)), {"global_atomic_add_f32"})

    def test_they_spill_nothing_and_add_floats_in_hardware(self) -> None:
        for architecture in HARDWARE:
            for name in (f"{case}.{kernel}.{architecture}" for case in CASES for kernel in KERNELS):
                with self.subTest(name):
                    self.check(str(FOLDER / name), architecture)


if __name__ == "__main__":
    FOLDER = Path(sys.argv.pop())
    if not any(FOLDER.glob("*.gfx*")):
        print("skipped: there are no code objects")
        sys.exit(77)
    unittest.main()
