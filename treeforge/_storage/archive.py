"""The model file: an uncompressed zip archive of one JSON text and the blobs that it refers to."""

import io
import os
import uuid
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from treeforge._checks import require
from treeforge._storage.values import from_json, to_json
from treeforge._storage.versions import VERSION, check_version

FilePath: TypeAlias = str | os.PathLike[str]

_VERSION, _TEXT = "treeforge-version", "model.json"
_ZIP_MAGIC = b"PK\x03\x04"


def write_file(path: FilePath, document: Any) -> None:
    """Write beside the file and then take its place, so that a failure leaves an earlier one whole."""
    text, blobs = to_json(document)
    members = {_VERSION: b"%d" % VERSION, _TEXT: text} | {str(number): blob for number, blob in enumerate(blobs)}
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"Cannot save to {os.fspath(path)!r}, which is a folder or a device. Give a file's path.")
    draft = target.with_name(f".treeforge-{uuid.uuid4().hex}")
    try:
        with draft.open("xb") as file:
            if target.exists():
                _copy_access(target.stat(), draft)
            with zipfile.ZipFile(file, "w") as archive:
                for name, content in members.items():
                    archive.writestr(_describe_member(name), content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error  # the draft's name would only puzzle
    finally:
        with suppress(OSError):  # it must not hide the error that matters
            draft.unlink()


def _copy_access(earlier: os.stat_result, draft: Path) -> None:
    """Keep the group, the owner and the permissions, each as far as this user and this file system allow."""
    for owner, group in ((-1, earlier.st_gid), (earlier.st_uid, -1)) if hasattr(os, "chown") else ():
        with suppress(OSError):
            os.chown(draft, owner, group)
    with suppress(OSError):
        draft.chmod(earlier.st_mode & 0o7777)


def _describe_member(name: str) -> zipfile.ZipInfo:
    """With no date and no trace of the machine, so that one model is one sequence of bytes."""
    member = zipfile.ZipInfo(name)
    member.create_system = 3  # Unix
    return member


def read_file(path: Path) -> tuple[int, Any]:
    """The version of the format, and the document."""
    with path.open("rb", buffering=0) as file:
        magic = file.read(len(_ZIP_MAGIC))
        require(magic == _ZIP_MAGIC, "it is not a treeforge model file. Those are written by `save`, not by pickle")
        file.seek(0)
        content = file.read()
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return _read_archive(archive, len(content))
    except (zipfile.BadZipFile, EOFError, NotImplementedError) as error:
        raise ValueError(f"it is cut short or damaged ({error}).") from error


def _read_archive(archive: zipfile.ZipFile, size: int) -> tuple[int, Any]:
    members = archive.infolist()
    require(_VERSION in archive.namelist(), "it is a zip archive, but not a treeforge model file")
    require(sum(member.compress_size for member in members) <= size, "its parts claim more bytes than it can hold")

    def read(member: zipfile.ZipInfo) -> bytes:
        is_plain = member.compress_type == zipfile.ZIP_STORED and not member.flag_bits & 1
        require(is_plain, "a part of it is compressed or encrypted")
        return archive.read(member)

    version = check_version(int(read(archive.getinfo(_VERSION))))  # first, as a later one may change all the rest
    blobs = {int(member.filename): read(member) for member in members if member.filename.isdecimal()}
    return version, from_json(read(archive.getinfo(_TEXT)), blobs)
