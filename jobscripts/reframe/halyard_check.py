"""Halyard under ReFrame: reframe -c halyard_check.py -r [-S case=water-8m] [-P nodes=1,2,4]

It runs one rank for each GPU that the site's configuration lists among a partition's devices.
"""
import json
from pathlib import Path
from typing import Any

import reframe as rfm
import reframe.utility.sanity as sn
from reframe.core.builtins import performance_function, run_before, sanity_function, variable


@rfm.simple_test
class HalyardCheck(rfm.RunOnlyRegressionTest):
    descr = "Molecular dynamics with Halyard"
    valid_systems = ["*"]
    valid_prog_environs = ["*"]
    sourcesdir = None
    executable = "halyard"
    exclusive_access = True
    time_limit = "15m"
    keep_files = ["result.json", "md.log"]

    case = variable(str, value="water-1m")
    nodes = variable(int, value=1)
    hours = variable(float, value=0.05)
    cpu_ranks_per_node = variable(int, value=8)  # where there is no GPU

    @run_before("run")
    def lay_out(self) -> None:
        gpus = sum(device.num_devices for device in self.current_partition.select_devices("gpu"))
        self.num_gpus_per_node = gpus or None
        self.num_tasks_per_node = gpus or self.cpu_ranks_per_node
        self.num_tasks = self.nodes * self.num_tasks_per_node
        # Halyard pins each rank to cores near its GPU, if the launcher leaves it the choice.
        unbound = {"srun": ["--cpu-bind=none", "--kill-on-bad-exit=1"], "mpirun": ["--bind-to", "none"]}
        self.job.launcher.options += unbound.get(self.current_partition.launcher_type.registered_name, [])
        self.executable_opts = ["mdrun", "-case", self.case, "-nsteps", "-1", "-maxh", str(self.hours), "-resethway",
                                "-nb", "gpu" if gpus else "cpu", "-pin", "on", "-noconfout", "-json", "result.json",
                                "-label", self.current_partition.fullname]

    def field(self, name: str) -> Any:
        return json.loads(Path(self.stagedir, "result.json").read_text())[name]

    @sanity_function
    def is_valid(self) -> Any:
        return (sn.assert_not_found(r"^halyard: error:", self.stderr, msg="Halyard gave an error; see its output")
                and sn.assert_eq(self.field("verdict"), "VALID"))

    @performance_function("ns/day")
    def speed(self) -> Any:
        return self.field("ns_per_day")

    @performance_function("atom-steps/s")
    def throughput(self) -> Any:
        return self.field("atom_steps_per_second")
