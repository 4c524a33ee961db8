import warnings

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from support import assert_close, samples

import jostle
from jostle.view.presenter import framing

PAIR = """2
2.5e11
1.496e11 0 0 2.98e4 5.974e24 earth.gif
0 0 0 0 1.989e30 sun.gif

The Earth and the Sun, 1 AU apart.
"""


@pytest.fixture
def opened(tmp_path):
    def opened(text, encoding="utf-8"):
        (tmp_path / "universe.txt").write_bytes(text.encode(encoding))
        return jostle.load(tmp_path / "universe.txt")

    return opened


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (PAIR, "utf-8"),
        (PAIR.replace("\n", "\r\n"), "utf-16"),
        (PAIR.replace(" ", "\t \t"), "utf-8-sig"),
        ("\n\n" + PAIR.replace("\n", " "), "cp1252"),
    ],
)
def test_it_is_in_si_with_the_formats_own_g(opened, text, encoding):
    sim = opened(text, encoding)
    assert (sim.name.tolist(), sim.units.length, sim.view.radius) == (["earth", "sun"], "m", 2.5e11)
    assert sim.accelerations()[0, 0] == pytest.approx(-6.67e-11 * 1.989e30 / 1.496e11**2)
    assert 3 < 3.156e7 / framing(sim).speed < 30  # seconds of playback for a year


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "No row names the columns"),
        ("Dear diary, today", "No row names the columns"),
        ("999999999" + PAIR[1:60], "promises 999,999,999 bodies but has 1"),
        (PAIR.replace("2.98e4", "2,98e4"), "Line 3 has '2,98e4' where body 1's vy belongs"),
        (PAIR.replace(" earth.gif", ""), "Line 4 has '0' where the name of body 1's picture"),
        (PAIR.replace("5.974", "5..974"), "body 1's mass"),
    ],
)
def test_mistakes_name_their_place(opened, text, words):
    with pytest.raises(jostle.InputError, match=words):
        opened(text)


def test_bodies_beyond_the_count_are_not_dropped_in_silence(opened):
    with pytest.warns(UserWarning, match="counts 1 bodies"):
        assert len(opened("1" + PAIR[1:]).mass) == 1


@pytest.mark.parametrize(("units", "second"), [("own", 1), ("astronomical", 1 / 31_557_600)])
def test_writing_keeps_the_orbits_whatever_the_units(units, second, tmp_path):
    sim = jostle.NBody([[0, 0], [1, 0]], mass=[1, 0.01], units=units)
    sim.orbit(1)
    sim.save(tmp_path / "out.txt")
    period = jostle.load(tmp_path / "out.txt").elements(1)["period"]
    assert period * second == pytest.approx(sim.elements(1)["period"], rel=1e-12, abs=0)


def test_what_it_cannot_hold_is_refused(tmp_path):
    for name, words in (("nbody/solar-system", "in 3D"), ("heat/draw", "has no bodies")):
        with pytest.raises(jostle.InputError, match=words):
            jostle.preset(name).save(tmp_path / "out.txt")


@pytest.mark.parametrize("path", samples("universe", "*.txt"))
def test_real_files_run_within_their_frame(path):
    sim = jostle.load(path)
    view, energy = framing(sim), sim.measure()["energy"]
    start = sim.position
    sim.advance(3 * view.speed)
    assert sim.measure()["energy"] == pytest.approx(energy, rel=1e-9, abs=0)
    assert abs(sim.position).max() < view.radius
    assert np.linalg.norm(sim.position - start, axis=1).max() > view.radius / 5


@pytest.mark.parametrize("count", [3, 40, 150])
@pytest.mark.parametrize("integrator", ["auto", "radau", "hermite", "leapfrog"])
def test_a_negative_mass_moves_as_the_assignment_has_it(opened, tmp_path, count, integrator):
    """With a = F / m, it falls toward the others, and pushes them away."""
    rng = np.random.default_rng(count)
    x, v = 1e11 * rng.normal(size=(count, 2)), 1e4 * rng.normal(size=(count, 2))
    mass = np.resize([3e29, -2e29, -1e29], count) * 3 / count
    rows = (f"{a} {b} {c} {d} {m} a.gif" for a, b, c, d, m in np.column_stack([x, v, mass]))
    sim = opened("\n".join([str(count), "3e11", *rows]))
    sim.set(integrator=integrator, softening=2e10)

    def rates(_, state):
        d = state[: 2 * count].reshape(1, -1, 2) - state[: 2 * count].reshape(-1, 1, 2)
        pull = 6.67e-11 * mass / ((d * d).sum(axis=2) + 2e10**2) ** 1.5
        return np.append(state[2 * count :], (pull[..., None] * d).sum(axis=1))

    exact = solve_ivp(rates, (0, 1e7), np.append(x, v), "DOP853", rtol=1e-10, atol=1e-3).y[:, -1]
    before = sim.measure()
    sim.advance(1e7)
    assert_close(sim.position.ravel(), exact[: 2 * count], atol=2e7)
    size = 1e8 * abs(mass).sum()
    assert_close(
        sim.measure()["energy"], before["energy"], atol=sim.parameters.step_angle**2 * size
    )
    assert before["kinetic"] == pytest.approx((mass @ (v * v)).sum() / 2)
    for name in ("again.txt", "again.csv", "again.npz"):
        with warnings.catch_warnings(action="ignore"):
            sim.save(tmp_path / name)
        np.testing.assert_array_equal(jostle.load(tmp_path / name).inertia, mass)


def test_an_empty_sandbox_takes_on_its_units_and_another_says_that_g_differs(opened):
    sandbox = jostle.preset("nbody/sandbox")
    sandbox.include(opened(PAIR))
    assert sandbox.elements("earth")["period"] == pytest.approx(3.156e7, rel=0.01)
    assert sandbox.parameters.boundary == "none"
    with pytest.warns(UserWarning, match="had G = 6.67e-11, and keep their numbers under G = 1"):
        jostle.NBody([[1, 1]]).include(opened(PAIR))
