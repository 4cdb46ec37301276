"""Configures the lit suites. docs/testing.md lists the substitutions and features."""

import ctypes
import os
import shlex
import sys
from pathlib import Path

import lit.formats

source_root = Path(config.source_root)
build_root = Path(config.build_root)
mnist = source_root.parent / "shared/data/mnist"
fashion_mnist = Path("/usr/share/datasets/fashion-mnist")
if not fashion_mnist.is_dir():
    fashion_mnist = source_root / ".toolchain/data" / fashion_mnist.relative_to("/")
caffe_zoo = source_root.parent / "shared/caffe"


def has_gpu():
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return False
    major = ctypes.c_int()
    capability_major = 75
    return (
        driver.cuInit(0) == 0
        and driver.cuDeviceGetAttribute(ctypes.byref(major), capability_major, 0) == 0
        and major.value >= 8
    )


config.name = "STAN"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(source_root / "test")
config.test_exec_root = str(build_root / "test")

config.environment["PATH"] = os.pathsep.join(
    [str(build_root / "bin"), config.llvm_utilities, os.environ["PATH"]]
)
config.environment["STAN_CACHE_DIR"] = str(build_root / "test/cache")
# The tests themselves keep the cores busy.
config.environment["STAN_JOBS"] = "1"
config.environment["OMP_WAIT_POLICY"] = "passive"
# Ranks talk only through this host's memory. Containers often have only root.
config.environment.update(
    OMPI_MCA_pml="ob1",
    OMPI_MCA_btl="self,vader",
    OMPI_MCA_oob_tcp_if_include="lo",
    OMPI_ALLOW_RUN_AS_ROOT="1",
    OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
    PYTHONDONTWRITEBYTECODE="1",
)
for variable, value in os.environ.items():
    if variable.startswith(("CMAKE_", "CUDA", "CXX")):
        config.environment[variable] = value

nvcc_command = config.nvcc_command.split(";")
nvcc = nvcc_command[0]
features = {
    "nvcc": nvcc,
    "nccl": nvcc and (Path(nvcc).resolve().parent.parent / "include/nccl.h").exists(),
    "mpi": config.has_mpi,
    "gpu": nvcc and has_gpu(),
    "gpu-tests": config.has_gpu_tests,
    "mnist": mnist.is_dir(),
    "caffe-zoo": caffe_zoo.is_dir(),
}
config.available_features.update(name for name, holds in features.items() if holds)

helpers = source_root / "test/Tools/Inputs"
commands = {
    "%build-root": [build_root],
    "%caffe-zoo": [caffe_zoo],
    "%cmake": [config.cmake],
    "%cpack": [Path(config.cmake).with_name("cpack")],
    "%crops": [helpers / "crops.mlir"],
    "%cxx": [config.cxx],
    "%examples": [source_root / "examples"],
    "%exits": [sys.executable, helpers / "exits.py"],
    "%make-data": [sys.executable, helpers / "make_data.py"],
    "%large-data": [sys.executable, helpers / "make_large_data.py"],
    "%mnist": [mnist if mnist.is_dir() else fashion_mnist],
    "%mpirun": ["mpirun", "--oversubscribe", "--bind-to", "none"],
    "%nvcc": nvcc_command,
    "%python": [sys.executable],
    "%quick-compiler": [helpers / "quick_compiler.sh", config.cxx, source_root],
    "%reaches": [sys.executable, helpers / "reaches.py"],
    "%root": [source_root],
    "%same-run": [sys.executable, source_root / "test/Parallel/Inputs/same_run.py"],
    "%tiny": [helpers / "tiny.mlir"],
    "%torch-python": [config.torch_python],
}
config.substitutions += [(name, shlex.join(map(str, words))) for name, words in commands.items()]
