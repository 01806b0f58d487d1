"""A user's program that keeps a SQLite database open in WAL mode, and commits a row for each line of its input."""

import sqlite3
import sys

database = sqlite3.connect(sys.argv[1], timeout=60)
database.execute("pragma journal_mode=wal")
database.execute("create table if not exists rows (text)")
for line in sys.stdin:
    database.execute("insert into rows values (?)", [line.strip()])
    database.commit()
    print("committed", line.strip(), flush=True)
database.close()
