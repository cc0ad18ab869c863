"""Saving over a file keeps who may read it."""

import os
from pathlib import Path

import pytest

import treeforge as tf

MODEL = tf.DecisionTreeRegressor().fit([[0], [1]], [0, 1])


def refuse(*_, **__):
    raise PermissionError(1, "Operation not permitted")


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() != 0, reason="only root can give a file away")
def test_the_owner_and_the_group_are_kept(tmp_path):
    MODEL.save(path := tmp_path / "model")
    os.chown(path, 1234, 5678)
    path.chmod(0o640)
    MODEL.save(path)
    assert (path.stat().st_uid, path.stat().st_gid, path.stat().st_mode & 0o777) == (1234, 5678, 0o640)


def test_a_file_system_that_refuses_owners_and_permissions_is_saved_to(tmp_path, monkeypatch):
    (path := tmp_path / "model").touch()
    monkeypatch.setattr(os, "chown", refuse, raising=False)
    monkeypatch.setattr(Path, "chmod", refuse)
    MODEL.save(path)
    assert tf.load(path).predict([[1]]) == 1


def test_a_refused_clean_up_does_not_hide_the_error(tmp_path, monkeypatch):
    def fill_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fill_disk)
    monkeypatch.setattr(Path, "unlink", refuse)
    with pytest.raises(OSError, match="No space left"):
        MODEL.save(tmp_path / "model")
