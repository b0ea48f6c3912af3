"""What the program says of ROCm's GPUs, or of why there are none, against the mock of mock.c."""
import ctypes.util
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

ROCM_6 = ["libamdhip64.so.6", "libhiprtc.so.6", "libhipfft.so.0"]
ROCM_7 = ["libamdhip64.so.7", "libhiprtc.so.7", "libhipfft.so.0"]


def run(command: str, libraries: list, gpus: int, source: str = "MOCK") -> subprocess.CompletedProcess:
    with tempfile.TemporaryDirectory() as folder:
        for name in libraries:
            Path(folder, name).symlink_to(os.environ[source])
        settings = {"LD_LIBRARY_PATH": folder, "MOCK_GPUS": str(gpus), "CUDA_VISIBLE_DEVICES": "",
                    "OCL_ICD_VENDORS": "/nonexistent", "OMP_NUM_THREADS": "1"}
        return subprocess.run([os.environ["HALYARD"], *command.split()], cwd=folder, env={**os.environ, **settings},
                              capture_output=True, text=True, timeout=120)


@unittest.skipIf(Path(os.environ["ROCM"], "lib").exists() or
                 ctypes.util.find_library("amdhip64") in (ROCM_6[0], ROCM_7[0]), "the program would find the real ROCm")
class Devices(unittest.TestCase):
    def test_both_releases_list_their_gpus(self) -> None:
        for libraries in ROCM_6, ROCM_7:
            self.assertIn("hip     0: AMD Instinct MI250X (gfx90a), 110 multiprocessors, 64.0 GiB\n"
                          "hip     1: (gfx90a), 110", run("devices", libraries, 2).stdout)

    def test_each_reason_for_none_is_named(self) -> None:
        for libraries, gpus, reason in [([], 2, "ROCm 6 or 7 is missing"),
                                        (ROCM_6, 0, r"ROCm offers no GPU \(HIP error 100: no device\)"),
                                        (ROCM_6[:2], 2, "hipFFT is missing"),
                                        (ROCM_7[:1] + ROCM_6[1:], 2, "ROCm's run-time compiler is missing.*so.7")]:
            with self.subTest(reason=reason):
                self.assertRegex(run("devices", libraries, gpus).stdout, f"\nhip +no device: {reason}")

    def test_a_library_that_lacks_a_call_is_not_called_missing(self) -> None:
        for libraries in ROCM_6, ROCM_7:
            self.assertRegex(run("devices", libraries, 2, "PARTIAL_MOCK").stdout, "\nhip +no device: .*too old.*symbol")

    def test_a_gpu_that_fails_is_not_replaced_in_silence(self) -> None:
        done = run("mdrun -case water -nsteps 2", ROCM_6, 1)
        self.assertEqual(done.returncode, 2)
        self.assertIn("HIP error 1 in opening the GPU: the mock refuses", done.stderr)


if __name__ == "__main__":
    unittest.main()
