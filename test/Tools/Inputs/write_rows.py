"""write_rows.py FILE ROW...: writes rows such as 1,0.5,2 or 7*1,1,1 (7 copies) as fp32 IDX."""

import struct
import sys
from pathlib import Path

rows = []
for argument in sys.argv[2:]:
    count, _, values = argument.rpartition("*")
    rows += [[float(value) for value in values.split(",")]] * int(count or 1)
path = Path(sys.argv[1])
path.parent.mkdir(parents=True, exist_ok=True)
header = struct.pack(">3I", 0xD02, len(rows), len(rows[0]))
path.write_bytes(header + b"".join(struct.pack(f">{len(row)}f", *row) for row in rows))
