"""Time the product and its peers side by side, and print the tables of docs/performance.md.

python -m tests.benchmarks [local|share|working|million|long|small]... [--mounter PROGRAM]

`share` needs a PROGRAM that takes DELAY_MS FOLDER COMMAND..., runs COMMAND with FOLDER mounted at $SHARE,
and then prints "N requests" to its standard error.
"""

import argparse
import compileall
import os
import tempfile

from tests.benchmarks import tables
from tests.sites import PROJECT

PARTS = {
    part.__name__: part
    for part in (tables.local, tables.share, tables.working, tables.million, tables.long, tables.small)
}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("parts", nargs="*", metavar="PART")
parser.add_argument("--mounter", type=os.path.abspath, metavar="PROGRAM")
options = parser.parse_args()
if unknown := set(options.parts) - PARTS.keys():
    parser.error(f"no such part: {', '.join(unknown)}")
for package in ("handoff_gui", "tests/benchmarks"):  # as pip does when it installs
    compileall.compile_dir(PROJECT / package, quiet=1)
for name in options.parts or PARTS:
    if name == "share" and not options.mounter:
        print("\nshare: skipped, for want of --mounter")
        continue
    print(f"\n{name}\n\n| Work | Peer | Ours | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HANDOFF_HOME"] = f"{scratch}/home"
        for row in PARTS[name](scratch, options.mounter):
            print("| " + " | ".join(row) + " |", flush=True)
