"""Changes results as a careful forger would, so that tests can have runs that this machine cannot make."""
import hashlib
import uuid


def canonical(value):
    """As src/output/checksum.h defines it."""
    if isinstance(value, dict):
        text = "{" + "".join(f"{key}:{canonical(value[key])}" for key in sorted(value)) + "}"
    elif isinstance(value, list):
        text = "[" + "".join(map(canonical, value)) + "]"
    elif isinstance(value, str):
        text = '"' + value
    elif value is None or isinstance(value, bool):
        text = {None: "null", True: "true", False: "false"}[value]
    else:
        text = f"{value + 0.0:.10g}"
    return text + "\0"


def seal(result):
    """Renews the checksum, if the result has one."""
    if "checksum" in result:
        covered = {key: result[key] for key in result.keys() - {"checksum", "label", "member", "screening"}}
        result["checksum"] = hashlib.sha256(canonical(covered).encode()).hexdigest()
    return result


def set_speed(result, ns_per_day=None, steps=None):
    """Makes it another run, whose figures fit this speed, these timed steps, and its atoms and ranks."""
    window = result["window"]
    if steps:
        window["steps"], result["run"]["steps"] = steps, steps - 1
    result["ns_per_day"] = ns_per_day or result["ns_per_day"]
    window["wall_seconds"] = window["steps"] * result["input"]["settings"]["dt"] * 86.4 / result["ns_per_day"]
    window["core_seconds"] = window["wall_seconds"] * sum(rank["threads"] for rank in result["ranks"])
    result["atom_steps_per_second"] = result["input"]["atoms"] * window["steps"] / window["wall_seconds"]
    if "run_id" in result:
        result["run_id"] = uuid.uuid4().hex
    return seal(result)


def check_named(result, name):
    return next(check for check in result["checks"] if check["name"] == name)


def make_invalid(result, rank=0):
    check = check_named(result, "forces_rms")
    check.update(outcome="failed", value=2 * check["limit"], rank=rank)
    result["verdict"] = "INVALID"
    return seal(result)
