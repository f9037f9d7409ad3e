"""A process's peak memory, as Linux reports it. `getrusage` would include that of the parent which forked it."""

import re
from pathlib import Path


def peak_megabytes(pid):
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())[1]) // 1024
