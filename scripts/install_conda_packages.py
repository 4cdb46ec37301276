"""Makes PREFIX a conda-forge environment, on a machine that has no conda client.

install_conda_packages.py PREFIX PACKAGE...
"""

import asyncio
import sys

import rattler


async def install_packages(prefix: str, packages: list[str]) -> None:
    records = await rattler.solve(
        ["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=False)


asyncio.run(install_packages(sys.argv[1], sys.argv[2:]))
