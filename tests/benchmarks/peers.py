"""What a user would pick instead. Each imports only what it needs, because its whole process is timed."""

import hashlib
import json
import os
import subprocess

_LOCK_ENDINGS = (".lock.json", ".camelLock", ".lock", ".PROCESSING")


def snapshot(root):
    import time

    from watchdog.utils.dirsnapshot import DirectorySnapshot

    started = time.process_time()
    DirectorySnapshot(root)
    return {"cpu": time.process_time() - started}


def bare_listing(root):
    with os.scandir(root) as listing:
        for entry in listing:
            entry.stat()
            if entry.is_dir():
                bare_listing(entry.path)


def _markers(folder):
    return sorted(name for name in os.listdir(folder) if name.endswith(".done"))


def _move(marker, source, target):
    for name in (marker.removesuffix(".done"), marker):
        os.rename(f"{source}/{name}", f"{target}/{name}")


def work_loop(root):
    """Claim, verify, run, note the key and archive, with no start record, lease or fence."""
    for marker in _markers(f"{root}/incoming"):
        _move(marker, f"{root}/incoming", f"{root}/processing")
        with open(path := f"{root}/processing/{marker}", "rb") as file:
            manifest = json.load(file)
        with open(payload := path.removesuffix(".done"), "rb") as file:
            assert hashlib.sha256(file.read()).hexdigest() == manifest["hash"]
        if not os.path.exists(record := f"{root}/ledger/{manifest['idempotencyKey']}.processed"):
            subprocess.run(["true", payload], check=True)
            with open(record, "x") as file:
                file.write(manifest["createdAt"])
        _move(marker, f"{root}/processing", f"{root}/archive")


def same_operations(root, with_looks):
    """A worker's file operations in a plain loop. `with_looks` adds those around the claim and the handler."""
    import time

    def create(path, record, flush=False):
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
        os.write(descriptor, json.dumps(record).encode())
        if flush:
            os.fsync(descriptor)
        os.close(descriptor)

    started, incoming, claims = time.perf_counter(), f"{root}/incoming", f"{root}/processing"
    for bucket in range(256):
        os.makedirs(f"{root}/ledger/attempts/{bucket:02x}")
    for marker in _markers(incoming):
        name = marker.removesuffix(".done")
        if with_looks:
            os.lstat(f"{incoming}/{name}"), os.lstat(f"{incoming}/{marker}")
            locks = ("lock.json", ".lock", "lock", *(name + each for each in _LOCK_ENDINGS))
            assert not any(os.access(f"{incoming}/{lock}", os.F_OK) for lock in locks)
        _move(marker, incoming, claims)
        with open(f"{claims}/{marker}", "rb") as file:
            manifest = json.load(file)
        with open(f"{claims}/{name}", "rb") as file:
            assert hashlib.sha256(file.read()).hexdigest() == manifest["hash"]
        digest = hashlib.sha256((key := manifest["idempotencyKey"]).encode()).hexdigest()
        history, done = f"{root}/ledger/attempts/{digest[:2]}/{digest[2:40]}", f"{root}/ledger/{key}.processed"
        assert not (os.path.exists(f"{history}.1.json") or os.path.exists(done))
        if with_looks:
            create(note := f"{claims}/{name}.handoff-run.json", manifest)
        create(f"{history}.1.json", manifest, flush=True)
        create(f"{history}.2.json", manifest)
        create(done, manifest)
        if with_looks:
            with os.scandir(claims) as listing:
                assert [entry.stat() for entry in listing]
            os.unlink(note)
        _move(marker, claims, f"{root}/archive")
    return {"working": time.perf_counter() - started}


def publish_loop(root, sources):
    """Write under a temp name, flush and rename, the payload and then its marker, with no reservation."""
    for name in sorted(os.listdir(sources)):
        with open(f"{sources}/{name}", "rb") as file:
            body = file.read()
        manifest = json.dumps({"fileName": name, "size": len(body), "hash": hashlib.sha256(body).hexdigest()})
        for path, data in ((f"{root}/incoming/{name}", body), (f"{root}/incoming/{name}.done", manifest.encode())):
            with open(f"{path}.tmp", "xb", buffering=0) as file:
                file.write(data)
                os.fsync(file.fileno())
            os.rename(f"{path}.tmp", path)


def rename_loop(root, folder):
    for marker in _markers(f"{root}/{folder}"):
        _move(marker, f"{root}/{folder}", f"{root}/incoming")


def file_digest(path):
    with open(path, "rb") as file:
        hashlib.file_digest(file, "sha256")
