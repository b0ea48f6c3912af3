"""GROMACS's tools and MDAnalysis, which make inputs for the tests and judge Halyard's files."""
import importlib.util
import os
import re
import shutil
import subprocess
import unittest

from harness import PATIENCE

needs_gromacs = unittest.skipUnless(shutil.which("gmx") and importlib.util.find_spec("MDAnalysis"),
                                    "GROMACS or MDAnalysis is not installed")


def gmx(folder, line, answers=""):
    """All that a tool prints."""
    done = subprocess.run(["gmx", "-quiet", *line.split()], cwd=folder, input=answers, text=True, timeout=PATIENCE,
                          capture_output=True, env={**os.environ, "OMP_NUM_THREADS": "1", "GMX_MAXBACKUP": "-1"})
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def energy_frames(folder, name):
    """The frames of an .edr file, as (step, {term: numbers}). Sums follow the value if the frame has any."""
    frames = re.split(r"time: +\S+ +step: +(\d+)", gmx(folder, f"dump -e {name}"))[1:]
    row = r"^ *(\S.*?)((?: +-?\d\.\d{5}e[-+]\d\d)+)$"
    return [(int(step), {term: [float(n) for n in numbers.split()]
                         for term, numbers in re.findall(row, text, re.MULTILINE)})
            for step, text in zip(frames[::2], frames[1::2])]


def trajectory(path):
    """The frames of an .xtc or a .trr file, each with its step, time and box, and those of x, v and f that it has."""
    from MDAnalysis.lib.formats.libmdaxdr import TRRFile, XTCFile
    with (XTCFile if path.suffix == ".xtc" else TRRFile)(str(path)) as file:
        return [{name: getattr(frame, name) for name in ("step", "time", "box", "x", "v", "f")
                 if hasattr(frame, name) and getattr(frame, f"has{name}", True)} for frame in file]


def make_water(folder, settings, chosen):
    """Makes topol.tpr: 5,184 atoms in a triclinic cell, with the group `Chosen` of the atoms from 0 that are given."""
    side = 1.86206  # of the cube that GROMACS provides
    data = re.search(r"Data prefix: +(.*)", gmx(folder, "--version"))[1]
    gmx(folder, f"genconf -f {data}/share/gromacs/top/spc216.gro -nbox 2 2 2 -o conf.gro")
    lines = (folder / "conf.gro").read_text().splitlines()
    lines[-1] = " ".join(f"{side * n:.5f}" for n in (2, 2, 2, 0, 0, 1, 0, 1, -1))
    (folder / "conf.gro").write_text("\n".join(lines) + "\n")
    (folder / "topol.top").write_text('#include "oplsaa.ff/forcefield.itp"\n#include "oplsaa.ff/spce.itp"\n'
                                      "[ system ]\nwater\n[ molecules ]\nSOL 1728\n")
    groups = {"System": range(5184), "Chosen": chosen}
    (folder / "index.ndx").write_text("".join(f"[ {name} ]\n" + "".join(f"{atom + 1}\n" for atom in atoms)
                                              for name, atoms in groups.items()))
    (folder / "grompp.mdp").write_text("\n".join(settings.split()) + "\n")
    gmx(folder, "grompp -n -maxwarn 2")
