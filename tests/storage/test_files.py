import dataclasses
import json
import pkgutil
from hashlib import sha256
from importlib import import_module

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import waring
from tests.storage.results import BUILDERS, FOLDER, T, U, X, built, network
from waring.storage.files import as_json, from_json
from waring.storage.records import HOMES
from waring.storage.values import decoded, encoded


def assert_usable(result):
    assert repr(result) and (not hasattr(result, "latex") or result.latex())
    assert getattr(result, "certificate", None) is None or result.certificate.check()


@pytest.mark.parametrize("name", BUILDERS)
def test_results_come_back_whole(name, tmp_path):
    waring.save(result := built(name), tmp_path / "a.json")
    loaded = waring.load(str(tmp_path / "a.json"))
    assert type(loaded) is type(result) and as_json(loaded) == as_json(result)
    assert str(loaded) == str(result)
    assert not hasattr(result, "as_expr") or loaded.as_expr() == result.as_expr()
    assert_usable(loaded)


@pytest.mark.parametrize("name", BUILDERS)
def test_files_of_version_1_open_whole(name):
    path = FOLDER / "version1" / f"{name}.json"
    assert_usable(loaded := waring.load(path))
    assert json.loads(as_json(loaded))["result"] == json.loads(path.read_bytes())["result"]


def test_files_of_version_1_keep_their_meaning():
    def kept(name):
        return waring.load(FOLDER / "version1" / f"{name}.json")

    assert np.allclose(kept("cpd").to_array(), T * (1 + 2j))
    assert np.allclose(kept("paratuck").to_array(), T) and np.allclose(kept("btd").to_array(), T)
    assert np.allclose(kept("blocks_floats")(X), X**3)
    assert np.abs(kept("decoupling_splines")(X) - network(X)).mean() < 0.05
    for name in ("narx", "volterra", "branches"):
        assert np.allclose(kept(name).simulate(U), built(name).simulate(U), atol=1e-2)
    with mpmath.workdps(70):
        weights, vectors = kept("form_digits").numeric(digits=60)
        assert abs(sum(w * vectors[1, k] ** 3 for k, w in enumerate(weights)) + 5) < 1e-55


def test_every_kind_of_evidence_has_a_name_in_the_format():
    modules = pkgutil.iter_modules(import_module("waring.checks").__path__, "waring.checks.")
    kinds = {
        kind.__name__
        for module in modules
        for kind in vars(import_module(module.name)).values()
        if dataclasses.is_dataclass(kind) and kind.__module__ == module.name
    }
    assert {name for name in kinds - set(HOMES) if name[0] != "_"} == {"LowestOperator"}


@given(
    st.recursive(
        st.integers() | st.floats(allow_nan=False) | st.complex_numbers(allow_nan=False),
        lambda x: st.tuples(x, x) | st.lists(x),
    )
)
def test_plain_values(value):
    assert decoded(json.loads(json.dumps(encoded(value), allow_nan=False))) == value


def test_numbers_past_pythons_limit_on_digits(tmp_path):
    waring.save(result := waring.decompose("x^2*y/7^9000 + 3^20000*y^3"), tmp_path / "a.json")
    assert waring.load(tmp_path / "a.json").certificate == result.certificate


def signed(result):
    body = json.dumps(result, separators=(",", ":"), sort_keys=True)
    head = {"format": "waring", "version": 1, "sha256": sha256(body.encode()).hexdigest()}
    return json.dumps(head | {"result": result})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:-50], "damaged"),
        (lambda text: text.replace('"1/7"', '"1/8"').replace('"12"', '"13"'), "checksum"),
        (lambda text: text.replace('"version": 1', '"version": 2'), "upgrade"),
        (lambda text: "[]", "not written by"),
        (lambda text: "[" * 10**5, "damaged"),
        (lambda text: signed({"type": "Popen"}), "unknown"),
        (lambda text: signed({"type": "Orbit"}), "has the fields"),
        (lambda text: signed({"sympy": ["Add", "print(1)"]}), "no expression"),
        (
            lambda text: signed({"sympy": ["Pow", ["Rational", "9"], ["Rational", "9" * 9]]}),
            "no expr",
        ),
        (lambda text: signed({"type": "Filter", "b": ["print(1)"], "a": [1]}), "text stands"),
        (lambda text: signed({"array": ["float64", [10**9], []]}), "shape"),
    ],
)
def test_damaged_and_newer_files(change, cause):
    with pytest.raises(waring.InputError, match=cause):
        from_json(change(as_json(built("form"))).encode(), "a.json")


def test_a_file_may_be_laid_out_again():
    text = json.dumps(json.loads(as_json(built("cpd"))), indent=2).replace("\n", "\r\n")
    assert str(from_json(text.encode("utf-8-sig"), "a.json")) == str(built("cpd"))


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    (path := tmp_path / "a.json").write_text("old")

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    for result in (built("form"), "text"):
        with pytest.raises(waring.WaringError, match=r"No space|takes a result"):
            waring.save(result, path)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"
