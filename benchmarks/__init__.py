"""`./run bench [NAME...]` prints the tables of docs/performance.md and docs/accuracy.md."""

import sys
from pathlib import Path

# The synthetic surveys and the peers are those of the tests.
sys.path[:0] = [str(Path(__file__).resolve().parents[1] / directory) for directory in ("tests/support", "tools")]
