"""Measurement of time and memory, and printing of Markdown tables."""

import functools
import os
import subprocess
import sys
import time
from contextlib import ExitStack

from files import build_process_command
from start_qgis import start_qgis

# A child's peak memory starts from its parent's, so commands are started from a small Python in between.
_MEASUREMENT_SCRIPT = """import resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
if done.returncode: sys.exit(done.stderr + done.stdout)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)"""


def measure_seconds(work, repeats=1):
    """Return the shortest time of `repeats` calls of `work`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def measure_command(command, **environment):
    """Return the seconds and peak megabytes of `command`."""
    output = subprocess.check_output(
        [sys.executable, "-S", "-c", _MEASUREMENT_SCRIPT, *command], text=True, env=os.environ | environment
    )
    return tuple(map(float, output.split()))


def measure_qgis_process(algorithm, **parameters):
    return measure_command(build_process_command(algorithm, **parameters))


def print_row(*cells):
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def print_header(*cells):
    print_row(*cells)
    print_row(*["---"] * len(cells))


_QGIS_EXIT_STACK = ExitStack()


@functools.cache
def get_processing_runner():
    """Return `processing.run`, in a QGIS that runs until the benchmarks end."""
    _QGIS_EXIT_STACK.enter_context(start_qgis())
    import processing

    return processing.run
