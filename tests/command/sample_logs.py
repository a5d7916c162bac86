"""Event logs as the library writes them, for jobs that no test machine could run."""

import json

from installation import BUILT, run


def site(line, file="/job/train.py"):
    return {"file": str(file), "line": line, "function": "forward"}


def birth(step=5, op="aten::div", cause="computed", **fields):
    return {
        "event": "birth",
        "op": op,
        "kernel": "kernel",
        "cause": cause,
        "phase": "forward",
        "step": step,
        "dtype": "float16",
        "numel": 6,
        "shape": [2, 3],
        "num_nan": 1,
        "num_inf": 0,
        "site": site(10),
        **fields,
    }


def finding(step=5, event="finding", rule="state", time=100, **fields):
    escape = {"rule": rule, "step": step, "op": "aten::add_", "site": site(20)}
    return {"event": event, "time": time, "origin": birth(step, **fields), "escape": escape}


def received(step=5, **fields):
    return finding(step, op="ncclAllReduce", cause="peer", **fields)


def failure(event, headline, time, number=1, step=5, **fields):
    return {"event": event, "id": number, "headline": headline, "time": time, "step": step, **fields}


def out_of_memory(time=100, headline="out of memory on gpu:0", **fields):
    gib = 2**30
    sizes = {"bytes": 6 * gib, "free_bytes": 2 * gib, "total_bytes": 80 * gib, "held_bytes": 70 * gib}
    holder = {"bytes": 60 * gib, "count": 12, "op": "aten::mm", "site": site(30)}
    details = {**sizes, "cached_bytes": 4 * gib, "cause": "full", "largest": [holder], "site": site(31)}
    return failure("alloc_failure", headline, time, **{**details, **fields})


def ending(status=1, number=1):
    return {"event": "first_cause", "status": status, "id": number}


def summary(launches=100, checked=100, **fields):
    return {"event": "summary", "launches": launches, "checked": checked, **fields}


def lines(rank, events, pid=None):
    common = {"schema": 1, "time": 100, "pid": pid or 1000 + rank, "rank": rank, "host": f"node{rank // 8}"}
    return "".join(json.dumps({**common, **event}) + "\n" for event in events)


def write_log(folder, rank, *events, pid=None):
    path = folder / f"nanwatch.node{rank // 8}.{pid or 1000 + rank}.jsonl"
    path.write_text(lines(rank, events, pid))
    return path


def report(*arguments):
    result = run(BUILT, "report", *arguments)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout
