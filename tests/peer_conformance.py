"""Checks a report of `conformance run --scope draft` against a Python peer.

usage: peer_conformance.py REPORT LEAST_PASSED [GLOB]

Every failure must name its section and show the exchange. The failures must be exactly the cases whose KIND/NAME
matches GLOB, so a case that starts to pass is noticed too.
"""

import json
import sys
from fnmatch import fnmatchcase
from pathlib import Path


def main(report: str, least_passed: str, known: str = "") -> None:
    run = json.loads(Path(report).read_text())["runs"][0]
    assert run["passed"] >= int(least_passed), run["scopes"]
    for case in run["cases"]:
        name = f"{case['kind']}/{case['name']}"
        has_failed = case["outcome"] == "failed"
        assert case["scope"] == "draft" and case["section"], f"{name} names no section"
        assert has_failed == fnmatchcase(name, known), f"{name}: {case['outcome']}: {case.get('detail')}"
        if has_failed:
            assert case["input"] and case["expect"] and case["output"], name
            print(f"§{case['section']} {name}: {case['detail']}")
    print(f"{run['passed']} passed, {run['failed']} failed, {run['skipped']} skipped")


if __name__ == "__main__":
    main(*sys.argv[1:])
