"""Feed one worker a million mixed jobs, and watch what each of its processes holds.

Exits with 1 if the run failed or timed out. A missed limit is a result, not an error.
"""

import sys

from benchmarks import wide

if __name__ == "__main__":
    sys.exit(wide.main(["benchmarks.scenarios.soak"], __doc__))
