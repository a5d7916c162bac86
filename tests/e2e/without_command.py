"""Runs programs without `nanwatch run`, on the same GPU as it would: unwatched, or under a bare preload."""

import os
import subprocess

from harness import LIBRARY, NANWATCH, SIMULATED, Run, echo


def device_variables():
    """What the simulated GPU needs, if that is in use."""
    if not SIMULATED:
        return {}
    listing = subprocess.check_output([NANWATCH, "run", "--simulate", "--", "env", "-0"], text=True)
    variables = dict(entry.split("=", 1) for entry in listing.split("\0") if entry)
    preloads = [path for path in variables["LD_PRELOAD"].split(":") if "libnanwatch" not in path]
    return {"LD_PRELOAD": ":".join(preloads), "LD_LIBRARY_PATH": variables["LD_LIBRARY_PATH"]}


def run_directly(command, variables, logs=None):
    """With a folder for logs the library is preloaded, and goes on after a finding."""
    env = {**os.environ, **variables}
    if logs:
        env["LD_PRELOAD"] = f"{LIBRARY}:{env.get('LD_PRELOAD', '')}"
        env.update(NANWATCH_OUTPUT_DIR=str(logs), NANWATCH_DEBUG_MODE="CHECK_NAN_INF")
    done = subprocess.run(
        [str(word) for word in command], env=env, capture_output=True, text=True, timeout=600
    )
    echo(f"$ {command}\nstatus {done.returncode}\n{done.stdout}\n{done.stderr}")
    assert done.returncode == 0
    return Run(done.returncode, done.stdout, done.stderr, logs)


def files_in(folder):
    """Each one's bytes, and when it was written."""
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()
    }


def origins_in(run):
    return [finding["origin"] for finding in run.events("finding")]
