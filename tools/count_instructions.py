"""Counts the ARM instructions that the kernels execute, with and without NEON. Run `make cross TARGETS=aarch64` first.

An emulator's timing says nothing, but it can list each block of code that it translates and each that it runs.
"""

import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

HOME = Path(__file__).parents[1] / "build/cross/aarch64"
WORK = """
import os, sys, numpy as np, treeforge as tf
X = np.random.default_rng(0).normal(size=(2000, 9))
y = X[:, 0] + X[:, 1] * X[:, 2]
classes, values = tf.RandomForestClassifier(3, random_state=0), tf.RandomForestRegressor(1, random_state=0)
for model in (classes, values):  # imports whatever is imported on first use
    model.fit(X[:20], y[:20] > 0).predict(X[:2])
print(",".join(
    "0x{}..0x{}".format(*line.split()[0].split("-")) for line in open("/proc/self/maps") if "/_kernels/" in line
))
for step in ("classes.fit(X, y > 0)", "values.fit(X, y)", "classes.predict(X[:1])", "classes.predict(X)"):
    os.write(2, f"Step {step}\\n".encode())
    eval(step)
"""


def emulate(simd, **options):
    environment = os.environ | {"PYTHONPATH": str(HOME / "lib"), "PYTHONHASHSEED": "0", "TREEFORGE_SIMD": simd}
    environment["OPENBLAS_NUM_THREADS"] = "1"  # a thread that maps memory would shift the kernels' addresses
    command = [HOME / "python/bin/emulated", "-P", "-c", WORK]
    return subprocess.run(command, env=environment | options, capture_output=True, text=True, check=True)


def count(simd):
    addresses = emulate(simd).stdout.strip()
    run = emulate(simd, QEMU_LOG="in_asm,exec,nochain", QEMU_DFILTER=addresses)
    if run.stdout.strip() != addresses:
        sys.exit("The kernels were loaded at other addresses the second time.")
    counts, lengths, step, block = Counter(), {}, None, None
    for line in run.stderr.splitlines():
        if line.startswith("Step "):
            step = line.removeprefix("Step ")
        elif line.startswith("IN:"):
            block = None
        elif line.startswith("0x"):
            address = int(line.partition(":")[0], 16)
            block = block or address
            lengths[block] = (address - block) // 4 + 1
        elif line.startswith("Trace") and step:
            counts[step] += lengths[int(line.split("/")[1], 16)]
    return counts


if __name__ == "__main__":
    portable, neon = count("off"), count("neon")
    print("| step | portable | NEON | ratio |\n|---|--:|--:|--:|")
    for step in portable:
        print(f"| `{step}` | {portable[step]:,} | {neon[step]:,} | {portable[step] / neon[step]:.2f} |")
