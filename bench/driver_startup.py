"""Prints how long the NVIDIA driver takes to start, which every CUDA program pays."""

import ctypes
import json
import sys
import time

start = time.monotonic()
driver = ctypes.CDLL("libcuda.so.1")
status = driver.cuInit(0)
initialized = time.monotonic()
status = status or driver.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0)
if status != 0:
    sys.exit(f"the driver failed with the status {status}")
end = time.monotonic()
print(json.dumps({"init_seconds": initialized - start, "context_seconds": end - initialized}))
