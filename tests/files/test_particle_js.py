import json
import zipfile

import numpy as np
import pytest
from support import assert_close, samples

import jostle
from jostle.testing import assert_identical

PHYSICS = {
    "timeStep": 0.01,
    "massConstant": 0.7,
    "chargeConstant": 1.3,
    "nuclearForceConstant": 2,
    "nuclearForceRange": 3,
    "minDistance2": 0.09,
    "maxVel": 4,
    "forceMap": [2.5, 1.1, -0.4],
    "colorChargeConstant": 0.8,
    "fineStructureConstant": 0.3,
    "frictionConstant": 0.2,
    "randomNoiseConstant": 6,
    "boundaryDistance": 5,
    "boundaryDamping": 0.5,
}
LAWS = {
    "default": lambda s, f: np.sin(2 * np.pi * s),
    "hooks": lambda s, f: 1 - 2 * s,
    "potential0": lambda s, f: np.sin(2 * np.pi * s ** (np.log(2) / np.log(3))),
    "potential1": lambda s, f: -np.sin(2 * np.pi * 2 ** (-9 * s)),
    "potential2": lambda s, f: np.sin(7.22423 * (1 - 0.13026**s)),
    "potential3": lambda s, f: np.sin(6.64541 * (1 - 0.054507**s)),
    "potential4": lambda s, f: 3 * np.exp(-3 * s) * LAWS["potential3"](s, f),
    "forceMap1": lambda s, f: np.take(f, (s * len(f)).astype(int), mode="clip"),
    "forceMap2": lambda s, f: f[0] * np.exp(-s / f[1]) - f[2] * s,
    "lennardJones": lambda s, f: f[2] * ((w := np.minimum(1 / (f[0] * s), f[1])) ** 12 - w**6),
}
SWITCHES = [
    "useDistance1",
    "enableColorCharge",
    "enableFineStructure",
    "enablePostGravity",
    "enableLorentzFactor",
    "enableFriction",
]


def particle(x, v=(0, 0, 0), **more):
    vectors = {k: dict(zip("xyz", a, strict=True)) for k, a in (("position", x), ("velocity", v))}
    return {
        "type": 0,
        "mass": 1,
        "charge": 0,
        "nuclearCharge": 0,
        "colorCharge": 0,
        **vectors,
        **more,
    }


def crowd():
    rng = np.random.default_rng(0)
    x, v = rng.normal(size=(2, 40, 3))
    x[1], x[3] = x[0], x[2] + 0.1  # in contact
    mass = np.resize([1.5, 0, 2, -0.5, 1], 40).tolist()
    return [
        particle(
            x[i],
            v[i],
            mass=mass[i],
            charge=rng.normal(),
            nuclearCharge=rng.normal(),
            colorCharge=i % 4,
        )
        for i in range(40)
    ]


@pytest.fixture
def opened(tmp_path):
    def opened(particles, top=(), **physics):
        content = {"physics": {**PHYSICS, **physics, "particleList": particles}, **dict(top)}
        (tmp_path / "export.json").write_text(json.dumps(content))
        return jostle.load(tmp_path / "export.json")

    return opened


def by_the_formulas(particles, p):
    keys = ("mass", "charge", "nuclearCharge", "colorCharge")
    m, q, n, c = (np.array([one[key] for one in particles]) for key in keys)
    x, v = (
        np.array([[*one[key].values()] for one in particles]) for key in ("position", "velocity")
    )
    d = x[None] - x[:, None]
    apart = (d**2).sum(axis=2) > p["minDistance2"]
    r, v2, c2 = np.where(apart, np.linalg.norm(d, axis=2), 1), (v**2).sum(axis=1), p["maxVel"] ** 2
    gravity, coulomb = p["massConstant"] * np.outer(m, m), p["chargeConstant"] * np.outer(q, q)
    if p.get("enablePostGravity"):
        terms = (
            1.5 * np.add.outer(v2, v2) - 4 * v @ v.T - p["massConstant"] * np.add.outer(m, m) / r
        )
        gravity *= 1 + terms / c2
    if p.get("enableFineStructure"):
        coulomb *= 1 + p["fineStructureConstant"] / r
    s = r / p["nuclearForceRange"]
    nuclear = p["nuclearForceConstant"] * LAWS[p.get("nuclearPotential", "default")](
        s, p["forceMap"]
    )
    if p.get("enableColorCharge"):
        nuclear += (
            p["colorChargeConstant"] * np.where(c == c[:, None], -1, 2 / 3) * (np.outer(c, c) > 0)
        )
    total = (gravity - coulomb) / r ** (1 if p.get("useDistance1") else 2) + np.outer(
        n, n
    ) * nuclear * (s < 1)
    force = ((apart * total / r)[..., None] * d).sum(axis=1)
    if p.get("enableFriction"):
        force -= (
            p["frictionConstant"]
            * v
            * (1 if p.get("frictionModel") == "-cv" else v2[:, None] ** 0.5)
        )
    if p.get("enableLorentzFactor"):
        force /= np.sqrt(np.maximum(1 - v2 / c2, 0.001))[:, None]
    return force / np.where(m == 0, 1, abs(m))[:, None]


OPTIONS = [
    *({"nuclearPotential": law} for law in LAWS),
    *({switch: True} for switch in SWITCHES),
    {"enableFriction": True, "frictionModel": "-cv"},
    dict.fromkeys(SWITCHES, True) | {"maxVel": 2},
]


@pytest.mark.parametrize("options", OPTIONS, ids=lambda options: str(options)[:40])
def test_every_option_follows_its_formula_and_is_written_back(opened, options, tmp_path):
    sim, expected = opened(crowd(), **options), by_the_formulas(crowd(), PHYSICS | options)
    assert_close(sim.accelerations(), expected, rtol=1e-9, atol=1e-10)
    sim.save(tmp_path / "again.json")
    assert_close(
        jostle.load(tmp_path / "again.json").accelerations(), expected, rtol=1e-9, atol=1e-10
    )
    sim.step(3)


def test_the_energy_belongs_to_the_forces(opened):
    options = {
        "enableColorCharge": True,
        "enableFineStructure": True,
        "nuclearPotential": "potential3",
    }
    sim = opened(crowd()[4:14], **options)
    force, gradient = sim.accelerations()[0, 0] * sim.inertia[0], 0
    for move, sign in ((1e-5, 1), (-2e-5, -1)):
        sim.move(0, by=[move, 0, 0])
        gradient += sign * sim.measure()["potential"] / 2e-5
    assert force == pytest.approx(-gradient, rel=1e-4)


def test_types_colours_names_time_and_view(opened):
    particles = [
        particle((0, 0, 0), type=2, name="<b>", color=0xFF8000, radius=9),
        particle((1, 0, -10), type=1, charge=5),
        particle((2, 0, 0)),
    ]
    top = {"name": "Pair", "cycles": 300, "mode2D": True, "camera": {"x": 0, "y": 0, "z": 100}}
    sim = opened(particles, top)
    assert (sim.dim, sim.time, sim.fixed.tolist(), sim.name[0]) == (2, 3, [True, False], "<b>")
    assert_close(sim.color[0], [1, 128 / 255, 0], rtol=1e-12)
    assert (sim.radius[0], sim.drawn_radius[0]) == (0.15, 9)
    assert (sim.view.title, sim.view.display["field"]) == ("Pair", "electric")


def test_a_pair_in_contact_gets_its_own_rule_which_is_a_bounce_at_a_step_of_one(opened):
    pair = [
        particle((-0.5, 0, 0), (0.2, 0, 0), mass=3),
        particle((0.5, 0, 0), (-0.2, 0, 0), mass=1),
    ]
    sim = opened(pair, massConstant=0, timeStep=1)
    sim.step(5)
    assert_close(sim.velocity[:, 0], [0, 0.4], atol=1e-15)
    assert sim.measure()["collisions"] == 1


@pytest.mark.parametrize("change", [{"contact_force": False}, {"contact_distance": 0}])
def test_without_that_rule_a_pair_bounces_at_its_radii(opened, change):
    sim = opened([particle((-1, 0, 0), (1, 0, 0)), particle((1, 0, 0), (-1, 0, 0))], massConstant=0)
    sim.set(**change)
    sim.advance(1.7)
    assert_close(sim.position[:, 0], [-1, 1], rtol=1e-12)


def test_a_crowd_may_start_in_contact(opened):
    rng = np.random.default_rng(0)
    x, v, m = rng.uniform(-0.05, 0.05, (400, 3)), rng.normal(size=(400, 3)), rng.uniform(1, 2, 400)
    x[1] = x[0]
    sim = opened(
        [particle(*row, mass=mass) for *row, mass in zip(x, v, m, strict=True)], timeStep=1e-6
    )
    d, dv = x - x[:, None], v - v[:, None]
    r2 = (d * d).sum(axis=2, keepdims=True)
    along = np.where(r2 > 0, (dv * d).sum(axis=2, keepdims=True) * d / np.maximum(r2, 1e-300), dv)
    expected = ((2 * m / (m + m[:, None]))[..., None] * along).sum(axis=1)
    sim.step()
    assert_close((sim.velocity - v) / 1e-6, expected, atol=1e-6)


@pytest.mark.parametrize("box", [True, False])
def test_the_wall_gives_back_its_share(opened, box):
    sim = opened([particle((0, 0, 0), (1, 1, 0))], enableBoundary=True, useBoxBoundary=box)
    sim.advance(7)
    reach = 5 if box else 5 / 2**0.5
    assert_close(sim.position[0], np.multiply([1, 1, 0], reach - (7 - reach) / 2), rtol=1e-12)


def test_speeds_are_capped(opened):
    sim = opened([particle((0, 0, 0))], maxVel=2)
    sim.set(g=(1000, 0))
    sim.advance(1)
    assert sim.velocity[0, 0] == pytest.approx(2)
    assert 1.98 < sim.position[0, 0] <= 2 + 1e-9


def test_noise_is_even_in_the_plane_and_repeatable(opened, tmp_path):
    far_apart = [particle((100 * k, 0, 0), mass=2) for k in range(1000)]
    sim = opened(far_apart, enableRandomNoise=True, massConstant=0)
    sim.step()
    force = 2 * sim.velocity / 0.01
    assert 2.95 < abs(force).max() <= 3
    assert_close(force.std(axis=0), [3**0.5, 3**0.5, 0], rtol=0.06)
    sim.save(tmp_path / "state.npz")
    resumed = jostle.load(tmp_path / "state.npz")
    sim.step(3)
    resumed.step(3)
    assert_identical(sim, resumed)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"physics": {"particleList": [{"ma', "cut off"),
        ("[" * 100_000, "not whole JSON"),
        (
            '{"format": "particle.js-v2/snapshot"}',
            "'particle.js-v2/snapshot', which is another model",
        ),
        ('{"name": "package"}', "not an export"),
        ('{"physics": {}}', "lacks physics.particleList"),
        (
            '{"physics": {"particleList": [{"mass": null}]}}',
            r"particleList\[0\].mass can't be None",
        ),
        (
            json.dumps({"physics": {**PHYSICS, "particleList": [], "nuclearPotential": "new"}}),
            "'new'",
        ),
        (
            json.dumps({"version": "3.0", "physics": {**PHYSICS, "particleList": []}}),
            "particle.js 3.0",
        ),
    ],
    ids=lambda text: text[:20],
)
def test_what_is_no_export_gets_one_clear_line(text, words, tmp_path):
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(jostle.InputError, match=words) as caught:
        jostle.load(tmp_path / "bad.json")
    assert "\n" not in str(caught.value)


def test_writing_says_what_the_format_cannot_hold(tmp_path):
    with pytest.warns(UserWarning, match="no place for softening"):
        jostle.NBody([[0, 0], [1, 0]], softening=0.1).save(tmp_path / "out.json")


@pytest.mark.parametrize("table", samples("particle-js", "*.accelerations.csv"))
def test_real_exports_match_their_own_shaders(table):
    off = {"drag": 0, "noise": 0, "boundary": "none", "lorentz": False, "post_newtonian": False}
    sim = jostle.load(str(table).replace(".accelerations.csv", ".json"), **off)
    expected = np.loadtxt(table, delimiter=",", skiprows=1)
    assert abs(sim.accelerations() - expected[:, : sim.dim]).max() < 1e-3 * abs(expected).max()


@pytest.mark.parametrize("export", samples("particle-js", "*.json"))
def test_real_exports_run(export, tmp_path):
    sim = jostle.load(export)
    sim.step(100)
    assert np.isfinite(list(sim.measure().values())).all()
    sim.save(tmp_path / "picture.png", size=(160, 90))


def test_it_writes_what_particle_js_needs_to_open_it(tmp_path):
    sim = jostle.NBody([[0, 0], [1, 0]], mass=[1, 4], nuclear_charge=1, nuclear_law="yukawa")
    sim.drawn_radius = [2, 6]
    with pytest.warns(UserWarning, match="exact shape of the nuclear law"):
        sim.save(tmp_path / "My atom.json.zip")
    with zipfile.ZipFile(tmp_path / "My atom.json.zip") as archive:
        assert archive.namelist() == ["My atom.json"]
        export = json.loads(archive.read("My atom.json"))
    assert (export["particleRadius"], export["particleRadiusRange"]) == (4, 2)
    assert (export["physics"]["mode2D"], len(export["physics"]["forceMap"])) == (True, 16)


def test_a_zip_opens_under_any_name_and_packed_again_by_a_mac(tmp_path):
    jostle.NBody([[0, 0], [1, 2]]).save(tmp_path / "a.json")
    with zipfile.ZipFile(path := tmp_path / "a.json (1).zip", "w") as archive:
        archive.write(tmp_path / "a.json", "folder/a.json")
        archive.writestr("__MACOSX/folder/._a.json", b"\0")
    assert jostle.load(path).position.tolist() == [[0, 0], [1, 2]]
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("b.json", "{}")
    with pytest.raises(jostle.InputError, match=r"holds 2 \.json files"):
        jostle.load(path)
