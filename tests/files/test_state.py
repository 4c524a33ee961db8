import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jostle
from jostle import InputError
from jostle.testing import assert_identical


@pytest.fixture(scope="module")
def sim():
    sim = jostle.preset("nbody/pythagorean")
    sim.advance(1)
    return sim


@pytest.fixture(scope="module")
def saved(sim, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "state.npz"
    sim.save(path)
    return path


def altered(saved, path, header=(), **changes):
    with np.load(saved) as file:
        arrays = {**file, **changes}
    arrays["jostle"] = json.dumps({**json.loads(str(arrays["jostle"])), **dict(header)})
    np.savez(path, **{name: array for name, array in arrays.items() if array is not None})
    return path


def test_the_shown_state_is_under_plain_names(sim, saved):
    with np.load(saved) as file:
        np.testing.assert_array_equal(file["position"], sim.position)


def test_load_sets_parameters(saved):
    assert jostle.load(saved, G=2).parameters.G == 2
    with pytest.raises(InputError, match="shapes the start"):
        jostle.load(saved, nudge=1)


@given(st.floats(0, 0.999))
def test_a_cut_off_file_is_refused(saved, share):
    whole, path = saved.read_bytes(), saved.with_name("cut.npz")
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(InputError, match="cut off"):
        jostle.load(path)


@given(st.integers(0, 10**6))
def test_a_damaged_byte_is_refused_or_harmless(sim, saved, place):
    content, path = bytearray(saved.read_bytes()), saved.with_name("damaged.npz")
    content[place % len(content)] ^= 0x55
    path.write_bytes(content)
    try:
        loaded = jostle.load(path)
    except InputError:
        return
    assert_identical(loaded, sim)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"header": {"format": 99}}, "Upgrade jostle"),
        ({"header": {"simulation": "fluid"}}, "Unknown simulation"),
        ({"header": {"parameters": 3}}, "damaged"),
        ({"mass": None}, "lacks the array 'mass'"),
        ({"mass": np.array([1, -1, 1])}, r"mass\[1\]"),
        ({"inner.radau.series": np.zeros((2, 7))}, "radau.series has shape"),
        ({"name": np.array([{}, {}, {}])}, "damaged"),
    ],
)
def test_a_file_with_wrong_contents_is_refused(saved, tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        jostle.load(altered(saved, tmp_path / "altered.npz", **changes))


def test_a_foreign_or_boastful_file_is_refused(tmp_path):
    np.savez(tmp_path / "foreign.npz", x=[1])
    with pytest.raises(InputError, match="not saved by jostle"):
        jostle.load(tmp_path / "foreign.npz")
    boast = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        boast, {"descr": "<f8", "fortran_order": False, "shape": (10**13,)}
    )
    with zipfile.ZipFile(tmp_path / "huge.npz", "w") as archive:
        archive.writestr("position.npy", boast.getvalue())
    with pytest.raises(InputError, match="damaged"):
        jostle.load(tmp_path / "huge.npz")


def test_a_failed_save_leaves_the_old_file_and_no_litter(sim, tmp_path, monkeypatch):
    def fill_the_disk(file, array, **options):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    path = tmp_path / "state.npz"
    path.write_bytes(b"precious")
    monkeypatch.setattr(np.lib.format, "write_array", fill_the_disk)
    with pytest.raises(InputError, match="No space left"):
        sim.save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"precious"]


def test_saving_over_a_private_file_keeps_it_private(sim, tmp_path):
    path = tmp_path / "state.npz"
    path.touch(mode=0o600)
    mode = path.stat().st_mode
    sim.save(path)
    assert path.stat().st_mode == mode
