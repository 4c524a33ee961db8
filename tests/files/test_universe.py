import numpy as np
import pytest
from support import samples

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
        ("", "ends too soon"),
        ("Dear diary, today", "Line 1 has 'Dear' where the number of bodies belongs"),
        ("999999999" + PAIR[1:60], "promises 999,999,999 bodies but has 1"),
        (PAIR.replace("2.98e4", "2,98e4"), "Line 3 has '2,98e4' where body 1's vy belongs"),
        (PAIR.replace(" earth.gif", ""), "Line 4 has '0' where the name of body 1's picture"),
        (PAIR.replace("5.974", "-5.974"), "body 1's mass"),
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
