"""Our side of the trials that go through the library."""

import time


def status(root):
    from handoff_gui.monitor.status import status

    status(root)


def rescan(root):
    from handoff_gui.core import Site
    from handoff_gui.monitor.scan.archive import ArchiveIndex
    from handoff_gui.monitor.scan.scanner import Scanner
    from handoff_gui.monitor.status import Status

    def cpu(thorough):
        started = time.process_time()
        Status.of(scanner.scan(thorough), index.scan(thorough))
        return time.process_time() - started

    site = Site(root)
    scanner, index = Scanner(site), ArchiveIndex(site)
    cpu(True)
    time.sleep(2.1)  # a folder's time is trusted only once it has stood still
    cpu(False)
    return {"routine": sorted(cpu(False) for _ in range(9))[4], "thorough": cpu(True)}


def scans(root, times):
    from handoff_gui.core import Site
    from handoff_gui.monitor.scan.scanner import Scanner

    scanner = Scanner(Site(root))
    for _ in range(int(times)):
        scanner.scan()
        time.sleep(1.1)  # until the client's caches have lapsed


def verify(root):
    import psutil

    from handoff_gui.core import Site
    from handoff_gui.monitor.scan.scanner import Scanner

    scanner, told = Scanner(Site(root)), []
    scanner.verify(scanner.scan().items["incoming"][0], told.append)
    return {"memory": psutil.Process().memory_info().rss, "bytes": sum(told)}


def round_trip(root):
    from handoff_gui.core import publishing, work

    for number in range(10):
        with publishing(root, f"small-{number}.csv") as file:
            file.write(b"id\n1\n")
    work(root, lambda job: None, drain=True)


def drain(root):
    from handoff_gui.core import work

    started = time.perf_counter()
    work(root, lambda job: None, drain=True)
    return {"working": time.perf_counter() - started}
