"""Read back by the packages that people will read them with."""

import ase.io
import gsd.hoomd
import numpy as np
import pytest
from support import assert_close, command

import jostle


def merging():
    x, names = [[-1, 0, 0], [1, 0, 0], [0, 5, 2]], ["left one", "", '"c"']
    return jostle.NBody(
        x, mass=[1, 2, 3], charge=[0, 0, 1], radius=0.5, name=names, on_contact="merge"
    )


def states(sim, times):
    for time in times:
        sim.advance_to(time)
        yield sim


def test_xyz(tmp_path):
    merging().film(tmp_path / "run.xyz", 2, every=0.5)
    frames = ase.io.read(tmp_path / "run.xyz", ":")
    assert [len(frame) for frame in frames] == [3, 3, 3, 2, 2]
    assert frames[0].arrays["name"].tolist() == ["left_one", "_", '"c"']
    for frame, sim in zip(frames, states(merging(), np.arange(5) / 2), strict=True):
        assert frame.info["Time"] == sim.time
        np.testing.assert_array_equal(frame.positions, sim.position)
        np.testing.assert_array_equal(frame.arrays["velo"], sim.velocity)
        np.testing.assert_array_equal(frame.get_masses(), sim.mass)
        np.testing.assert_array_equal(frame.get_initial_charges(), sim.charge)
        np.testing.assert_array_equal(frame.arrays["id"], sim.ids)


def test_gsd(tmp_path):
    merging().film(tmp_path / "run.gsd", 2, every=0.5)
    with gsd.hoomd.open(tmp_path / "run.gsd") as frames:
        for frame, sim in zip(frames, states(merging(), np.arange(5) / 2), strict=True):
            assert frame.log["time"] == sim.time
            assert_close(frame.particles.position, sim.position, rtol=1e-6)
            assert_close(frame.particles.velocity, sim.velocity, rtol=1e-6)
            assert_close(frame.particles.diameter, 2 * sim.radius, rtol=1e-6)
            np.testing.assert_array_equal(frame.log["particles/id"], sim.ids)
    assert [path.name for path in tmp_path.iterdir()] == ["run.gsd"]


def test_a_gas_has_its_box_and_its_species(tmp_path):
    gas = jostle.Gas.fill(40, 0.2, species=["oil", "water"] * 20, boundary="channel", aspect=2)
    gas.save(tmp_path / "gas.xyz")
    gas.save(tmp_path / "gas.gsd")
    atoms = ase.io.read(tmp_path / "gas.xyz")
    assert (atoms.cell.lengths()[:2].tolist(), atoms.pbc.tolist()) == (
        gas.box.tolist(),
        [False, True, False],
    )
    with gsd.hoomd.open(tmp_path / "gas.gsd") as (frame,):
        assert (frame.configuration.dimensions, frame.particles.types) == (2, ["oil", "water"])
        assert_close(frame.configuration.box[:2], gas.box, rtol=1e-6)
        assert_close(frame.particles.position[:, :2] + gas.box / 2, gas.position, atol=1e-5)


def test_the_command_writes_them_beside_its_other_outputs(tmp_path):
    outputs = "-o run.gsd -o run.xyz -o end.xlsx --measurements energy.xlsx".split()
    done = command(
        "run", "nbody/figure-eight", "--until", 1, "--every", 0.25, *outputs, cwd=tmp_path
    )
    assert (done.returncode, done.stderr) == (0, "")
    frames = ase.io.read(tmp_path / "run.xyz", ":")
    assert len(frames) == len(gsd.hoomd.open(tmp_path / "run.gsd")) == 5
    np.testing.assert_array_equal(
        frames[-1].positions[:, :2], jostle.load(tmp_path / "end.xlsx").position
    )


def test_what_has_no_particles_is_refused(tmp_path):
    with pytest.raises(jostle.InputError, match="a Drum has no particles"):
        jostle.Drum(3).film(tmp_path / "run.gsd", 1)
