"""Install micromamba from conda-forge into a directory, on a machine that has only Python 3 and pip."""

import asyncio
import importlib
import subprocess
import sys
import tempfile


async def install(prefix: str) -> None:
    rattler = importlib.import_module("rattler")
    records = await rattler.solve(["conda-forge"], ["micromamba"], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        subprocess.run(
            [sys.executable, "-m", "pip", "install", "--quiet", "--target", temporary_directory, "py-rattler"],
            check=True,
        )
        sys.path.insert(0, temporary_directory)
        asyncio.run(install(sys.argv[1]))
