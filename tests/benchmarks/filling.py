"""Large sites, written quickly."""

import hashlib
import json
import os
import time

from tests.sites import HOUR, Folder


def write(path, data):
    with open(path, "wb", buffering=0) as file:
        file.write(data)


def body_of(number):
    return b"id,amount\n" + b"%d,19.99\n" % number * (20 + number % 60)


def put_bundles(folder, numbers, failure=None):
    os.makedirs(folder, exist_ok=True)
    for number in numbers:
        name, body = f"orders-{number * 7919 % 10_000_019:08}.csv", body_of(number)
        manifest = {"fileName": name, "size": len(body), "hash": hashlib.sha256(body).hexdigest()}
        manifest |= {"idempotencyKey": f"key-{number}", "createdAt": "2027-01-02T02:40:00+00:00"}
        write(f"{folder}/{name}", body)
        write(f"{folder}/{name}.done", json.dumps(manifest, indent=2).encode())
        if failure:
            write(f"{folder}/{name}.handoff-error.json", json.dumps({"cause": failure, "attempts": 1}).encode())


def fill(root, waiting, archived, days=0, keys=0):
    """A flat archive, or one in `days` folders. One stale lock gives the site a problem to show."""
    folder = Folder(root)
    put_bundles(f"{root}/incoming", range(archived, archived + waiting))
    for day in range(days or 1):
        put_bundles(f"{root}/archive" + f"/day-{day}" * bool(days), range(day, archived, days or 1))
    for stage in ("processing", "error", "ledger"):
        os.makedirs(f"{root}/{stage}", exist_ok=True)
    for number in range(keys):
        write(f"{root}/ledger/key-{number if number < archived else -number}.processed", b"")
    for bucket in range(256 if keys else 0):
        os.makedirs(f"{root}/ledger/attempts/{bucket:02x}")
    folder.lease("nightly.lock.json", age=HOUR)
    return folder


def churn(root, seconds, rate):
    """Bundles arrive, are claimed and are archived, at `rate` creates and renames a second."""
    started, claims = time.monotonic(), f"{root}/processing/busy"
    os.makedirs(claims, exist_ok=True)
    os.makedirs(archive := f"{root}/archive/churn-{os.getpid()}")
    for number in range(round(seconds * rate / 6)):
        time.sleep(max(0, started + number * 6 / rate - time.monotonic()))
        names = [f"churn-{number}.csv", f"churn-{number}.csv.done"]
        for name in names:
            write(f"{root}/incoming/{name}", b"ok")
        for source, target in ((f"{root}/incoming", claims), (claims, archive)):
            for name in names:
                os.rename(f"{source}/{name}", f"{target}/{name}")
