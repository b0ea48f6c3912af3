"""Compiles for AMD the OpenCL sources that test_all_kernels left in a folder: test_opencl.py FOLDER.

It needs a clang that knows gfx942 on the path. ROCm's OpenCL compiler is clang too.
"""
import re
import subprocess
import sys
import unittest
from pathlib import Path


class OpenclOnAmd(unittest.TestCase):
    def clang(self, source: Path, architecture: str, *options: str) -> str:
        done = subprocess.run(["clang", "-x", "cl", "-w", "-O3", "-target", "amdgcn-amd-amdhsa", "-nogpulib",
                               f"-mcpu={architecture}", *options, str(source)], capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    # Drivers with cl_ext_float_atomics get OpenCL C 3.0, which takes the generic address space from 2.0.
    def test_every_kernel_is_also_valid_with_generic_pointers(self) -> None:
        for source in {path.suffixes[0]: path for path in FOLDER.glob("*.cl")}.values():
            with self.subTest(source.name):
                self.clang(source, "gfx90a", "-cl-std=CL2.0", "-fsyntax-only")

    def test_teams_are_wavefronts_and_floats_are_added_in_hardware(self) -> None:
        for architecture in "gfx90a", "gfx942":
            for kernel in "pair_forces", "gather_forces", "listed_forces":
                with self.subTest(architecture=architecture, kernel=kernel):
                    code = self.clang(FOLDER / f"0.{kernel}.cl", architecture, "-cl-std=CL1.2", "-S", "-o", "-")
                    self.assertFalse(re.search(r"cmpxchg|cmpswap|s_barrier|_Z7barrier", code))
                    self.assertTrue("global_atomic_add_f32" in code)


if __name__ == "__main__":
    FOLDER = Path(sys.argv.pop())
    if not any(FOLDER.glob("*.cl")):
        print("skipped: there are no sources")
        sys.exit(77)
    unittest.main()
