"""Fuzz the loader with atheris, which steers by coverage. docs/model-file.md has the command."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

with atheris.instrument_imports(include=["treeforge", "zipfile"]):
    from damage import DAMAGES, attempt


def fuzz(path, data):
    choices = atheris.FuzzedDataProvider(data)

    def pick(options):
        return options[choices.ConsumeIntInRange(0, len(options) - 1)]

    attempt(pick(DAMAGES), path, pick)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        atheris.Setup(sys.argv, lambda data: fuzz(Path(folder, "model"), data))
        atheris.Fuzz()
