import copy
import datetime
import functools
import io
import json
import os
import pickle
import subprocess
import sys
import zipfile
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

import jaxts
from jaxts.estimators.state import Estimator
from tests.models.write import FOLDER, MODELS, answers, fit, slices

OLD_FILES = sorted(FOLDER.glob("format-*/*.jaxts"))
KMEANS = FOLDER / "format-1" / "kmeans.jaxts"


fitted = functools.cache(fit)


def assert_answers(actual, expected, tolerance=1e-3):
    """A later release may show more, but nothing less and nothing else."""
    for key, value in expected.items():
        if value.dtype.kind == "f":
            assert_allclose(actual[key], value, rtol=tolerance, atol=tolerance, err_msg=key)
        else:
            assert_array_equal(actual[key], value, err_msg=key)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.jaxts"


def through_a_file(model, path):
    jaxts.save(model, path)
    return jaxts.load(path)


def rewritten(path, change=lambda description: None, **members):
    """A copy of a model file, with its description changed or some of its arrays replaced."""
    with zipfile.ZipFile(KMEANS) as old, zipfile.ZipFile(path, "w") as new:
        description = json.loads(old.read("jaxts.json"))
        change(description)
        members["jaxts.json"] = json.dumps(description)
        for name in old.namelist():
            new.writestr(name, members.get(name) or old.read(name))
    return path


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_has_the_same_state_and_answers(path, name):
    model = copy.deepcopy(fitted(name))
    loaded = through_a_file(model, path)
    assert type(loaded) is type(model)
    ours_by_name = loaded._state()
    ours, theirs = (jax.tree.flatten(each._state()) for each in (loaded, model))
    assert ours[1] == theirs[1]
    for mine, other in zip(ours[0], theirs[0], strict=True):
        assert_array_equal(mine, other, strict=True)
    np.testing.assert_equal(answers(name, loaded), answers(name, model))
    with np.load(path) as arrays:
        assert set(arrays) <= {"jaxts.json", "init", *ours_by_name}


@pytest.mark.parametrize("file", OLD_FILES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_files_of_every_format_still_open(file):
    # Another CPU's rounding can change a bit of a word, and so a count.
    with np.load(file) as stored, np.load(file.with_suffix(".npz")) as expected:
        tolerance = 2e-2 if "word_filters" in stored else 1e-3
        assert_answers(answers(file.stem, jaxts.load(file)), expected, tolerance)


@pytest.mark.parametrize("name", ["sdcts", "npec-published", "dkca"])
def test_a_file_goes_to_float64_and_back(path, name):
    file = FOLDER / "format-1" / f"{name}.jaxts"
    with jax.enable_x64(), np.load(file.with_suffix(".npz")) as expected:
        model = jaxts.load(file)
        assert_answers(answers(name, model), expected)
        jaxts.save(model, path)
        later = answers(name, model)
    assert_answers(answers(name, jaxts.load(path)), later)


def test_a_model_with_an_array_as_init_goes_on_identically_in_a_new_process(path):
    model = copy.deepcopy(fitted("dkca"))
    jaxts.save(model, path)
    script = (
        "import sys, jaxts; from tests.models.write import answers;"
        "print(answers('dkca', jaxts.load(sys.argv[1]))['next centres'].tolist())"
    )
    # On a GPU this process already holds most of the memory.
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    command = [sys.executable, "-c", script, path]
    output = subprocess.check_output(command, cwd=FOLDER.parents[1], env=environment)
    assert json.loads(output) == answers("dkca", model)["next centres"].tolist()


def test_an_unfitted_model_keeps_its_parameters(path):
    loaded = through_a_file(jaxts.KMeans(np.int64(2), random_state=np.random.RandomState(5)), path)
    assert loaded.n_clusters == 2
    assert loaded.random_state.rand() == np.random.RandomState(5).rand()


@pytest.mark.parametrize("devices", [8, jax.devices()])
def test_devices_stay_behind(path, devices):
    model = jaxts.KMeans(2, devices=devices)
    assert through_a_file(model, path).devices is None
    assert model.devices == devices


@pytest.mark.parametrize(
    "ids",
    [
        np.array(["007", "=1+1", "né"], object),
        np.array([2**62, 1, -3]),
        np.array([1, 2, 3], "datetime64[ns]"),
        np.array([datetime.date(2024, 1, 31), pd.Timestamp(1, tz="UTC"), 5], object),
        pd.Index([("a", 1), ("a", 2), ("b", 1)]).to_numpy(),
    ],
)
def test_ids_come_back_exactly(path, ids):
    model = copy.copy(fitted("kmeans"))
    model.ids_ = ids
    assert_array_equal(through_a_file(model, path).ids_, ids, strict=True)


ESTIMATORS = [kind for name in jaxts.__all__ if hasattr(kind := getattr(jaxts, name), "get_params")]


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_every_estimator_can_be_saved_and_keeps_its_devices_in_copies(path, kind):
    model = kind()
    assert through_a_file(model, path).get_params() == model.get_params()
    if "devices" in model.get_params():
        for devices in (jax.devices(), jax.sharding.Mesh(jax.devices(), "x")):
            assert clone(model.set_params(devices=devices)).devices == devices
            assert pickle.loads(pickle.dumps(model)).devices == jax.devices()


def test_a_sweep_takes_a_list_of_devices():
    table = jaxts.sweep(jaxts.KMeans(devices=jax.devices()), slices()[0], {"n_clusters": [2, 3]})
    assert table.best_estimator_.devices == jax.devices()


def test_routing_requests_are_no_obstacle_and_the_kind_of_output_is_kept(path):
    with config_context(enable_metadata_routing=True):
        model = copy.copy(fitted("kmeans")).set_fit_request(sample_weight=True)
    loaded = through_a_file(model.set_output(transform="pandas"), path)
    pd.testing.assert_frame_equal(loaded.transform(slices()[0]), model.transform(slices()[0]))


def test_records_are_stored_flat_and_may_be_regrouped():
    class Short(NamedTuple):
        a: int

    class Long(NamedTuple):
        a: int
        b: str
        newer: float = 0.5

    class Nest(NamedTuple):
        part: Short | Long
        c: int | None

    class Nested(Estimator):
        _model: Nest

    model = Nested()
    for state, part in [({"a": 1}, Short(1)), ({"a": 1, "b": "x"}, Long(1, "x", 0.5))]:
        model._restore(state | {"size_": 3})
        assert (model._model, model.size_) == (Nest(part, None), 3)
        assert model._state() == part._asdict() | {"size_": 3}
    with pytest.raises(ValueError, match=r"no use for \['d'\]"):
        model._restore({"a": 1, "d": 2})
    with pytest.raises(KeyError, match="'a'"):
        model._restore({"c": 1})


def test_a_file_cut_short_or_altered_is_refused(path):
    whole = KMEANS.read_bytes()
    at = whole.rindex(b"\x93NUMPY") + 130
    altered = whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
    for content in [altered, *(whole[:size] for size in range(0, len(whole), 97))]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match="damaged or cut short"):
            jaxts.load(path)


def test_a_newer_file_asks_for_an_upgrade(path):
    with pytest.raises(ValueError, match=r"format 3, from a newer jaxts.*upgrade"):
        jaxts.load(rewritten(path, lambda description: description.update(format=3)))


class MakesAFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_foreign_files_are_refused_and_run_no_code(tmp_path, path):
    trap = MakesAFolder(tmp_path / "ran")
    np.save(pickled := io.BytesIO(), np.array([trap]))
    call = {"record": "os:mkdir", "fields": {"path": trap.path}}
    writers = [
        lambda: path.write_bytes(pickle.dumps(trap)),
        lambda: path.write_text("id,cluster\n"),
        lambda: pd.DataFrame([1]).to_excel(path, engine="openpyxl"),
        lambda: rewritten(path, **{"0.npy": pickled.getvalue()}),
        lambda: rewritten(path, lambda it: it["model"]["state"].update(_frame=call)),
        lambda: rewritten(path, lambda it: it["model"]["state"].update(predict=0)),
        lambda: rewritten(path, lambda it: it["model"].update(estimator="read")),
        lambda: rewritten(path, lambda it: it["model"].update(estimator="os:mkdir")),
        lambda: rewritten(path, lambda it: it["model"].update(state={})),
    ]
    for write in writers:
        write()
        with pytest.raises(ValueError, match="not a jaxts model file"):
            jaxts.load(path)
    assert not (tmp_path / "ran").exists()


def test_a_failed_save_leaves_the_old_file_whole(path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError(28, "No space left on device")

    path.write_bytes(b"old")
    with pytest.raises(TypeError, match="Pipeline"):
        jaxts.save(make_pipeline(jaxts.KMeans(2)), path)
    with pytest.raises(TypeError, match="holds a function"):
        jaxts.save(jaxts.KMeans(2, init=slices), path)
    monkeypatch.setattr(np.lib.format, "write_array", full_disk)
    with pytest.raises(OSError, match=r"No space.*model\.jaxts"):
        jaxts.save(fitted("kmeans"), path)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (b"old", [path])


def test_saving_again_keeps_a_private_file_private(path):
    path.touch(0o600)
    before = path.stat().st_mode
    jaxts.save(jaxts.KMeans(2), path)
    assert path.stat().st_mode == before
