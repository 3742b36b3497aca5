"""Reading data and networks, beside pandas and pyAgrum. Each reading runs in a new process, so imports count.

python benchmarks/reading.py SHARED_DIR [--records 1000000]
"""

import argparse
import gzip
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from pathlib import Path

import credalopt as co

# getrusage would report the memory of this process too, since a child inherits its high-water mark.
PRINT_PEAK = "print(next(line for line in open('/proc/self/status') if line.startswith('VmHWM')).split()[1])"


def measure(code, path):
    """Seconds and peak megabytes. Needs Linux."""
    start = time.perf_counter()
    command = [sys.executable, "-c", f"import sys; path = sys.argv[1]; {code}; {PRINT_PEAK}", path]
    kilobytes = subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()[-1]
    return time.perf_counter() - start, int(kilobytes) / 1000


def report(job, ours, peer_name, peer):
    print(
        f"{job:28} {ours[0]:6.2f} s {ours[1]:6.0f} MB   {peer_name:22} {peer[0]:6.2f} s {peer[1]:6.0f} MB"
        f"   ratios: time {ours[0] / peer[0]:.2f}, memory {ours[1] / peer[1]:.2f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--records", type=int, default=1_000_000)
    arguments = parser.parse_args()
    networks = arguments.shared / "data" / "networks"
    alarm = co.read_network(networks / "alarm.bif.gz")

    with tempfile.TemporaryDirectory() as folder:
        path, costs = Path(folder, "alarm.csv"), []
        for records in (arguments.records // 10, arguments.records):
            co.write_data(alarm.sample(records), path)
            costs.append(measure("import credalopt; credalopt.read_data(path)", path))
            peer = measure("import pandas; pandas.read_csv(path, dtype='category', na_filter=False)", path)
            report(f"alarm, {records:,} records", costs[-1], "pandas, as categories", peer)
        report("ten times the records", costs[1], "a tenth of them", costs[0])

        path = Path(folder, "pathfinder.bif")
        path.write_bytes(gzip.decompress((networks / "pathfinder.bif.gz").read_bytes()))
        ours = measure("import credalopt; credalopt.read_network(path)", path)
        if find_spec("pyagrum"):
            report("pathfinder.bif", ours, "pyAgrum", measure("import pyagrum; pyagrum.loadBN(path)", path))
        else:
            print(f"pathfinder.bif: {ours[0]:.2f} s. Install pyagrum to compare.")


if __name__ == "__main__":
    main()
