"""The files that package managers leave, as dictionaries for `Sandbox.write`."""

import json

SITE = ".venv/lib/python3.11/site-packages"


def distribution(name, version, files, site=SITE):
    """A Python distribution, in an environment that is made along with it."""
    info = f"{site}/{name.replace('-', '_')}-{version}.dist-info"
    return {
        f"{site.partition('lib/python')[0]}pyvenv.cfg": "version = 3.11.7\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/RECORD": "".join(f"{file},,\n" for file in files),
        **{f"{site}/{file}": text for file, text in files.items()},
    }


def package(name, version, files, within="node_modules", **manifest):
    """An npm package."""
    files = {"package.json": json.dumps({"name": name, "version": version, **manifest}), **files}
    return {f"{within}/{name}/{file}": text for file, text in files.items()}


SCALE = '''\
from parcel._base import Device


class Scale(Device):
    def weigh(self):
        """Gives the weight in grams."""
        return "WEIGHED"

    def tare(self):
        return "TARED"


class Lazy:
    def __getattr__(self, name): ...
'''
BASE = 'class Device:\n    def close(self):\n        return "CLOSED"\n\n\ndef connect():\n    return "PLUGGED"\n'
PARCEL_FILES = {
    "parcel/__init__.py": "from ._scale import *\nfrom parcel._base import connect as plug_in\n",
    "parcel/_scale.py": SCALE,
    "parcel/_base.py": BASE,
    "parcel/testing/fakes.py": 'class Scale:\n    def weigh(self):\n        return "FAKED"\n',
}
WITH_PARCEL = {
    ".gitignore": ".venv/\nnode_modules/\n",
    "app.py": "import parcel\n\n\ndef post():\n    return parcel.Scale().weigh()\n",
    **distribution("py-parcel", "2.4.1", PARCEL_FILES),
}
