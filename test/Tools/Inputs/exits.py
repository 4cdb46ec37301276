"""exits.py STATUS COMMAND...: prints the command's stderr.

Fails unless the command exits with STATUS, having reported exactly one error.
"""

import subprocess
import sys

status, *command = sys.argv[1:]
result = subprocess.run(command, capture_output=True, text=True, check=False)
print(result.stderr, end="")
errors = result.stderr.count("error: ")
if (result.returncode, errors) != (int(status), 1):
    sys.exit(f"exit status {result.returncode}, with {errors} errors:\n{result.stderr}")
