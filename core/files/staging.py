"""Staging of output files, which are moved to their destinations only when all are complete."""

import os
import shutil
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

from ..errors import GeoHawkError

# Sidecar files of a replaced output. They are removed, because they describe the previous data.
_SIDECAR_SUFFIXES = (".aux.xml", ".ovr", "-wal", "-shm")
_SHAPEFILE_SIDECAR_SUFFIXES = (".qix", ".sbn", ".sbx", ".idm", ".ind", ".prj", ".qpj", ".cpg")
# Long enough for another run to save a style, for which QGIS also uses WAL mode.
_WAL_TIMEOUT_SECONDS = 1


def create_staging_directory(parent: Path) -> Path:
    """Create and return a uniquely named hidden directory in `parent`.

    `mkdtemp` is unsuitable on Windows: its files are readable only by their owner, and it retries indefinitely if
    permission is denied.
    """
    directory = parent / f".geohawk-{uuid.uuid4().hex[:12]}"
    directory.mkdir(parents=True)
    return directory


def validate_file_closed(path: Path) -> None:
    """Raise if `path` exists and cannot be replaced, as when it is open on Windows."""
    if path.exists():
        try:
            # Renaming a file to itself has no effect, but fails on Windows if the file is open.
            path.replace(path)
        except PermissionError as error:
            raise GeoHawkError(
                f"{path.name} is open in QGIS or another program, or may not be changed: remove it from the project, "
                "or choose another name."
            ) from error


def is_wal_database_open(path: Path) -> bool:
    """Return whether any process has a connection to the SQLite database `path` in WAL mode."""
    if not path.is_file() or not Path(f"{path}-wal").exists():
        return False
    with closing(sqlite3.connect(path, timeout=_WAL_TIMEOUT_SECONDS)) as database:
        try:
            # Each WAL connection holds a shared lock for its lifetime. A -wal file left by a crash holds none.
            database.execute("PRAGMA locking_mode = EXCLUSIVE")
            database.execute("BEGIN EXCLUSIVE")
        except sqlite3.DatabaseError as error:
            return "locked" in str(error)
    return False


def is_same_file(first_path: str, second_path: str) -> bool:
    """Return whether two paths, which need not exist, refer to the same file."""
    if os.path.exists(first_path) and os.path.exists(second_path):
        return os.path.samefile(first_path, second_path)
    return os.path.normcase(os.path.realpath(first_path)) == os.path.normcase(os.path.realpath(second_path))


class Staging:
    """A set of output files in hidden directories, which are committed or discarded together."""

    def __init__(self) -> None:
        self._staging_directories: dict[Path, Path] = {}
        self._temporary_directories: list[Path] = []

    def reserve_file(self, destination: Path) -> Path:
        """Return the path at which to write `destination`: the same name in a hidden directory next to it.

        Both are on the same file system, so the move is atomic.
        """
        destination = destination.resolve()
        if destination.exists() and not destination.is_file():
            raise GeoHawkError(f"{destination} is not a file: give the output a file's name.")
        validate_file_closed(destination)
        self._staging_directories[destination] = create_staging_directory(destination.parent)
        return self._staging_directories[destination] / destination.name

    def reserve_directory(self, destination: Path) -> Path:
        """Return a hidden directory whose files `commit_files` moves into `destination`, creating that if needed."""
        destination = destination.resolve()
        if destination.exists() and not destination.is_dir():
            raise GeoHawkError(f"{destination} is a file: give the output a directory's name.")
        directory = create_staging_directory(destination if destination.exists() else destination.parent)
        self._staging_directories[destination / directory.name] = directory
        return directory

    def reserve_temporary_file(self, sibling_path: Path) -> Path:
        """Return a path with the name of `sibling_path`, in a hidden directory next to it, that is never committed."""
        self._temporary_directories.append(create_staging_directory(sibling_path.resolve().parent))
        return self._temporary_directories[-1] / sibling_path.name

    def commit_files(self) -> None:
        """Move all staged files to their destinations. If a move fails, as for an open file on Windows, undo all."""
        moves: list[tuple[Path, Path]] = []
        for destination, directory in self._staging_directories.items():
            if staged_files := sorted(directory.iterdir()):
                destination.parent.mkdir(exist_ok=True)
                replaced_files = [
                    destination.with_name(file.name + suffix)
                    for file in staged_files
                    for suffix in ("", *_SIDECAR_SUFFIXES)
                ]
                if destination.suffix.lower() == ".shp":
                    replaced_files += [destination.with_suffix(suffix) for suffix in _SHAPEFILE_SIDECAR_SUFFIXES]
                moves += [(file, directory / f"earlier-{file.name}") for file in dict.fromkeys(replaced_files)]
                moves += [(file, destination.with_name(file.name)) for file in staged_files]
        completed_moves = []
        try:
            for source, target in moves:
                if source.exists():
                    source.replace(target)
                    completed_moves.append((source, target))
        except OSError:
            for source, target in reversed(completed_moves):
                target.replace(source)
            raise

    def discard_files(self) -> None:
        """Delete the hidden directories, including uncommitted files and the files that a commit replaced."""
        for directory in (*self._staging_directories.values(), *self._temporary_directories):
            shutil.rmtree(directory, ignore_errors=True)
