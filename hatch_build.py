"""The two steps of building a wheel that pyproject.toml cannot express."""

import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.metadata.plugin.interface import MetadataHookInterface
from packaging.tags import platform_tags


def engines_for(engines: list[str], tags: Iterable[str], python: tuple[int, int]) -> list[str]:
    """Leaves out the engines that have no wheel for a machine with these platform tags, where no marker can say so.

    No marker names the C library. The one for the system's version makes some releases of pip fail on Linux.
    """
    tags = list(tags)
    if any(tag.startswith("musllinux") for tag in tags):
        return []
    macos = max((int(tag.split("_")[1]) for tag in tags if tag.startswith("macosx")), default=None)
    if macos and macos < (14 if python >= (3, 14) else 13):
        return [engine for engine in engines if not engine.startswith("onnxruntime")]
    return engines


class Dependencies(MetadataHookInterface):
    """Makes the list of dependencies, with the engines that this machine can install."""

    def update(self, metadata: dict[str, Any]) -> None:
        engines = engines_for(self.config["engines"], platform_tags(), sys.version_info[:2])
        metadata["dependencies"] = [*self.config["dependencies"], *engines]


class Extension(BuildHookInterface):
    """Puts the VS Code extension in the wheel: its package if that can be built here, and otherwise its source."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        sys.path.insert(0, str(Path(self.root, "server")))
        from ampersat.cli.editors import vsix

        # The folder is removed with this object, once the wheel is written.
        self._scratch = tempfile.TemporaryDirectory()
        source, shipped = Path(self.root, "clients", "vscode"), Path(self._scratch.name, "vscode")
        try:
            if npm := vsix.find_npm():
                vsix.build(source, shipped, npm)
        except vsix.BuildError as error:
            self.app.display_warning(f"{error}\n`ampersat setup vscode` will try again.")
        if not shipped.exists():
            vsix.copy_source(source, shipped)
        build_data["force_include"][str(shipped)] = "ampersat/data/vscode"
