"""Zips the plugin, with the library's description of its commands and options.

usage: package.py COMMANDS.json VERSION ZIP
"""

import sys
import zipfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
PLUGIN = "ipsm_qgis"


def main(commands_path: str, version: str, zip_path: str) -> None:
    metadata = (HERE / "metadata.txt.in").read_text(encoding="utf-8")
    files = {source.name: source.read_bytes() for source in sorted((HERE / PLUGIN).glob("*.py"))}
    files["LICENSE"] = (HERE.parents[1] / "LICENSE").read_bytes()
    files["commands.json"] = Path(commands_path).read_bytes()
    files["metadata.txt"] = metadata.replace("@VERSION@", version).encode()
    with zipfile.ZipFile(zip_path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(f"{PLUGIN}/{name}", content)


if __name__ == "__main__":
    main(*sys.argv[1:])
