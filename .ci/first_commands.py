"""Leaves one command per source file in a compilation database, and prints the files.

The tests build the library a second time, and clang-tidy would check each of its files once per command.
"""
import json
import sys
from pathlib import Path

database = Path(sys.argv[1]).resolve()
first = {}
for entry in json.loads(database.read_text()):
    if database.parent not in Path(entry["file"]).resolve().parents:  # not generated
        first.setdefault(entry["file"], entry)
database.write_text(json.dumps(list(first.values())))
print("\n".join(first))
