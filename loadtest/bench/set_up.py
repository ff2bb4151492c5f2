"""Makes this process and its scratch folder ready for a run."""

import os
import resource
import shutil

from .process import free_port
from .rig import OUTPUT, BenchError, Rig


def set_up(connections: int) -> Rig:
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < 2:
        raise BenchError("two cores are needed: one for the proxy, one for the load")
    all_cores = ",".join(map(str, cores))
    rig = Rig(OUTPUT / "scratch", cores[-1], cores[0], connections, free_port(), all_cores)
    # This program stays off the proxy's core too.
    os.sched_setaffinity(0, {rig.load_core})
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    shutil.rmtree(rig.scratch, ignore_errors=True)
    return rig
