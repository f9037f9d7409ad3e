"""The least that a cold start can cost: runs the given imports and makes the given clients, and calls nothing."""

import json
import sys
import time

if __name__ == "__main__":
    job = json.load(sys.stdin)
    began = time.process_time()
    exec(job["code"], {})
    print(json.dumps({"seconds": time.process_time() - began}))
