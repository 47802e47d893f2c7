"""Load order CSVs into a table, each exactly once, whoever dies and whenever.

python examples/load_orders.py SITE [--drain]

The site's `handoff.toml` names the database, with `url` under `[ledger]`. Create the table there first:

    CREATE TABLE orders (order_id TEXT NOT NULL, customer TEXT NOT NULL, cents BIGINT NOT NULL, source TEXT NOT NULL);
"""

import csv
import sqlite3
import sys
from decimal import Decimal

from handoff_gui.core import Job, work


def load(job: Job) -> None:
    mark = "?" if isinstance(job.transaction, sqlite3.Connection) else "%s"
    with job.path.open(encoding="utf-8-sig", newline="") as file:
        rows = (
            (row["order_id"], row["customer"], round(Decimal(row["amount"]) * 100), job.name)
            for row in csv.DictReader(file)
        )
        job.transaction.cursor().executemany(f"INSERT INTO orders VALUES ({mark}, {mark}, {mark}, {mark})", rows)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    work(sys.argv[1], load, name="order-loader", transactional=True, drain="--drain" in sys.argv[2:])
