"""Build dist/geohawk-VERSION.zip for QGIS's "Install from ZIP". Run by `./run package [FOLDER]`."""

import configparser
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
INCLUDE_PATTERNS = """__init__.py plugin.py metadata.txt LICENSE README.md CHANGELOG.md algorithms/**/*.py
layers/**/*.py gui/**/*.py core/**/*.py core/**/*.html core/**/*.ini core/**/*.csv icons/* models/*.model3
docs/*""".split()


def build_plugin_archive(output_directory: Path) -> Path:
    metadata = configparser.ConfigParser(interpolation=None)
    metadata.read(ROOT / "metadata.txt", encoding="utf-8")
    output_directory.mkdir(parents=True, exist_ok=True)
    path = output_directory / f"geohawk-{metadata['general']['version']}.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted(file for pattern in INCLUDE_PATTERNS for file in ROOT.glob(pattern)):
            archive.write(file, Path("geohawk") / file.relative_to(ROOT))
    return path


if __name__ == "__main__":
    print(build_plugin_archive(Path(sys.argv[1]) if sys.argv[1:] else ROOT / "dist"))
