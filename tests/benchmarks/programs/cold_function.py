"""One execution environment: imports a handler and invokes it with each event. The first time includes the import."""

import json
import sys
import time
from importlib import import_module
from types import SimpleNamespace

if __name__ == "__main__":
    job = json.load(sys.stdin)
    context, answers, seconds = SimpleNamespace(get_remaining_time_in_millis=lambda: 55_000), [], []
    for event in job["events"]:
        began = time.process_time()
        answers.append(import_module(job["module"]).handler(event, context))
        seconds.append(time.process_time() - began)

    from tests.benchmarks.programs.peak import peak_megabytes

    print(json.dumps({"seconds": seconds, "answers": answers, "megabytes": job["weigh"] and peak_megabytes("self")}))
