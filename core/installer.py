"""Installation of missing packages into a separate directory, using QGIS's Python and pip."""

import importlib
import json
import os
import re
import shutil
import subprocess  # nosec B404
import sys
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from .dependencies import (
    MINIMUM_VERSIONS,
    PACKAGES,
    add_packages_to_path,
    get_system_install_command,
    is_module_installed,
)
from .errors import GeoHawkError
from .files.staging import create_staging_directory
from .progress import Progress

# QGIS bundles these and they are built against it, so pip must never install other builds.
QGIS_BUNDLED_MODULES = ("numpy", "scipy", "osgeo")


@dataclass(frozen=True)
class PipClient:
    """A pip runner, with optional URLs of a proxy and of an extra index for PyTorch."""

    torch_index: str = ""
    proxy: str = ""

    @property
    def options(self) -> list[str]:
        """The command-line options of every pip command."""
        index_options = [f"--extra-index-url={self.torch_index}"] if self.torch_index else []
        return ["--no-input", "--disable-pip-version-check", *index_options]

    def run_command(self, arguments: list[str], progress: Progress) -> str:
        """Run pip with `arguments` and return its output."""
        # The proxy is passed in the environment, because command-line arguments are visible to other users.
        return _run_python(
            ["-m", "pip", *arguments, *self.options], progress, {"PIP_PROXY": self.proxy} if self.proxy else {}
        )


def install_missing_packages(package_directory: Path, with_torch: bool, pip: PipClient, progress: Progress) -> None:
    """Install the missing packages under `package_directory`.

    If `with_torch` is true, PyTorch is installed last and separately, so that its failure does not roll back the
    others.
    """
    stage = progress.split_into_stages(other_packages=1, torch=2 * with_torch)
    modules = [module for module in PACKAGES if not is_module_installed(module) and module != "torch"]
    command = get_system_install_command(modules or ["torch"])
    remedy = f"run `{command}` in a terminal" if command else "add it with the installer that QGIS came from"
    if missing_bundled_names := [PACKAGES[module][0] for module in modules if module in QGIS_BUNDLED_MODULES]:
        raise GeoHawkError(f"{' and '.join(missing_bundled_names)} must come with QGIS: {remedy}.")
    if (modules or with_torch) and not is_module_installed("pip"):
        raise GeoHawkError(f"QGIS's Python has no pip: {remedy}.")
    names = {module: PACKAGES[module][0] for module in modules}
    _install_requirements(
        {module: f"{name}>={MINIMUM_VERSIONS.get(name, 0)}" for module, name in names.items()},
        package_directory,
        pip,
        stage.other_packages,
    )
    if with_torch and not is_module_installed("torch"):
        try:
            requirement = (
                _find_cpu_torch_requirement(pip, progress.zero_width_range) if sys.platform == "linux" else "torch"
            )
            _install_requirements({"torch": requirement}, package_directory, pip, stage.torch)
        except _InstallError as error:
            progress.warn(f"PyTorch was left out, so use the least-squares regressor. {error}")


def _install_requirements(
    requirements: dict[str, str], package_directory: Path, pip: PipClient, progress: Progress
) -> None:
    """Install `requirements`, keyed by module, into a new subdirectory, which is removed if any import fails."""
    if not requirements:
        return
    stage = progress.split_into_stages(resolve=2, install=6, verify=1)
    with tempfile.TemporaryDirectory() as temporary_directory:
        pins = _resolve_requirements(list(requirements.values()), pip, Path(temporary_directory), stage.resolve)
    progress.log_info(f"Installing {', '.join(pins)}.")
    staging_directory = create_staging_directory(package_directory)
    try:
        pip.run_command(
            ["install", "--only-binary=:all:", "--no-deps", f"--target={staging_directory}", *pins], stage.install
        )
        # On macOS, QGIS's Python executable rejects compiled packages that the QGIS application can load.
        if sys.platform != "darwin":
            import_script = (
                "import importlib, sys; sys.path.append(sys.argv[1]); [*map(importlib.import_module, sys.argv[2:])]"
            )
            _run_python(["-c", import_script, str(staging_directory), *requirements], stage.verify, {})
        staging_directory = staging_directory.rename(package_directory / f"packages-{time.time_ns()}")
        add_packages_to_path(package_directory)
        importlib.invalidate_caches()
        if sys.platform == "darwin":
            _import_in_process(requirements)
    except BaseException:
        shutil.rmtree(staging_directory, ignore_errors=True)
        importlib.invalidate_caches()
        raise


def _import_in_process(modules: Iterable[str]) -> None:
    for module in modules:
        try:
            importlib.import_module(module)
        except (ImportError, OSError) as error:
            raise _InstallError(f"QGIS cannot load {module} ({error}), so it was removed again.") from error


def _resolve_requirements(
    requirements: list[str], pip: PipClient, temporary_directory: Path, progress: Progress
) -> list[str]:
    """Return the pinned requirements that pip would add with every installed package fixed at its current version."""
    installed_versions = {
        canonicalize_name(distribution.name): distribution.version
        for distribution in reversed(list(metadata.distributions()))
        if distribution.name
    }
    valid_versions = {name: version for name, version in installed_versions.items() if _is_valid_version(version)}
    constraints_path = temporary_directory / "constraints.txt"
    report_path = temporary_directory / "report.json"
    constraints_path.write_text(
        "".join(f"{name}=={version}\n" for name, version in valid_versions.items()), encoding="utf-8"
    )
    options = ["--only-binary=:all:", "--dry-run", f"--report={report_path}", f"--constraint={constraints_path}"]
    pip.run_command(["install", *options, *requirements], progress)
    resolved_versions = {
        canonicalize_name(item["metadata"]["name"]): item["metadata"]["version"]
        for item in json.loads(report_path.read_bytes())["install"]
    }
    bundled_names = {canonicalize_name(PACKAGES[module][0]) for module in QGIS_BUNDLED_MODULES}
    return [
        f"{name}=={version}"
        for name, version in resolved_versions.items()
        if name not in installed_versions and name not in bundled_names
    ]


def _find_cpu_torch_requirement(pip: PipClient, progress: Progress) -> str:
    """Return a requirement for torch's CPU build. The default Linux build depends on gigabytes of GPU libraries."""
    if match := re.search(r"\d[\w.]*\+cpu", pip.run_command(["index", "versions", "torch"], progress)):
        return f"torch=={match[0]}"
    raise _InstallError(
        "pip's index has no CPU build of torch for Linux: set TORCH_INDEX to the CPU index URL on PyTorch's install "
        "page."
    )


def _is_valid_version(version: str) -> bool:
    """Return whether pip can pin `version`. Linux distributions patch some versions into invalid forms."""
    try:
        Version(version)
    except InvalidVersion:
        return False
    return True


class _InstallError(GeoHawkError):
    pass


def find_python_executable() -> Path:
    """Return the path of the Python interpreter. Inside QGIS, `sys.executable` may be the QGIS application."""
    prefix = Path(sys.exec_prefix)
    executable_name = f"python{sys.version_info.major}.{sys.version_info.minor}"
    candidate_paths = [
        prefix / "python.exe",
        prefix / "bin" / executable_name,
        Path(sys.executable).with_name("python"),
        Path(sys.executable).with_name(executable_name),
    ]
    executable = next((path for path in candidate_paths if path.is_file()), None)
    if executable is None:
        raise GeoHawkError(
            f"QGIS's Python was not found under {prefix}: install the packages with your system's package manager."
        )
    return executable


def _run_python(arguments: list[str], progress: Progress, extra_environment: dict[str, str]) -> str:
    """Run Python with `arguments` in a cancellable subprocess, and return its combined stdout and stderr."""
    # Neither --dry-run nor --target modifies the system Python, so pip's guard against that is disabled.
    environment = (
        os.environ
        | extra_environment
        | {
            "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
            "PIP_BREAK_SYSTEM_PACKAGES": "1",
            "PIP_USER": "0",
        }
    )
    creation_flags = getattr(subprocess, "CREATE_NO_WINDOW", 0)
    start_time = time.monotonic()
    # This runs QGIS's Python with an argument list and no shell.
    with subprocess.Popen(  # nosec B603
        [str(find_python_executable()), *arguments],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=environment,
        text=True,
        errors="replace",
        creationflags=creation_flags,
    ) as process:
        try:
            while True:
                progress.set_fraction(1 - 20 / (20 + time.monotonic() - start_time))
                with suppress(subprocess.TimeoutExpired):
                    output = process.communicate(timeout=0.3)[0]
                    break
        finally:
            process.kill()
    if process.returncode:
        cause = " ".join(output.strip().splitlines()[-2:])
        cause = re.sub(r"//[^/@\s]*@", "//", cause)
        raise _InstallError(
            f"The install failed and changed nothing (exit code {process.returncode}: {cause}): check the network and "
            "QGIS's proxy."
        )
    return output
