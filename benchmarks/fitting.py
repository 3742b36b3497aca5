"""Time and memory to read a million records of alarm and fit some models, beside pandas reading and counting them.

python benchmarks/fitting.py SHARED_DIR [--records 1000000]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from credalopt.cli.printing import print_table

MODELS = ["global-idm", "local-idm", "issdm", "likelihood --family idm"]

# Each job reports on itself, since a child's peak memory as its parent sees it includes the parent's own.
REPORT = """
import atexit, re, sys, time
peak = lambda: re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(time.process_time(), peak(), file=sys.stderr))
"""
CREDALOPT = "from credalopt.cli.app import main; main()"
PANDAS = """
import json, pandas
frame = pandas.read_csv(sys.argv[1], dtype="category", keep_default_na=False)
tables = [frame.groupby(family, observed=False).size() for family in json.loads(sys.argv[2])]
"""


def measure(code, *arguments):
    """Wall seconds, CPU seconds and peak megabytes of a fresh process, on Linux."""
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", REPORT + code, *map(str, arguments)], capture_output=True, check=True)
    cpu, kilobytes = done.stderr.split()[-2:]
    return time.perf_counter() - started, float(cpu), int(kilobytes) / 1000


def main():
    import credalopt as co

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--records", type=int, default=1_000_000)
    options = parser.parse_args()
    network = options.shared / "data" / "networks" / "alarm.bif.gz"
    graph = co.read_graph(network)
    with tempfile.TemporaryDirectory() as folder:
        data, saved = Path(folder, "alarm.csv"), Path(folder, "model.json")
        measure(CREDALOPT, "sample", network, "--records", options.records, "--output", data)
        measure(CREDALOPT, "estimate", "1,2", "--model", "likelihood")  # compiles the kernels
        results = {"pandas": measure(PANDAS, data, json.dumps([[*graph.predecessors(name), name] for name in graph]))}
        for model in MODELS:
            results[model] = measure(
                CREDALOPT, "fit", data, "--graph", network, "--output", saved, "--model", *model.split()
            )
    _, base_cpu, base_memory = results["pandas"]
    lines = [
        (name, f"{wall:.1f}", f"{cpu:.1f}", f"{cpu / base_cpu:.2f}", f"{memory:.0f}", f"{memory / base_memory:.2f}")
        for name, (wall, cpu, memory) in results.items()
    ]
    header = ("", "seconds", "CPU seconds", "× pandas", "MB", "× pandas")
    print_table(header, lines, title=f"{options.records:,} records of alarm")


if __name__ == "__main__":
    main()
