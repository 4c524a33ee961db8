"""The parser, the interpreter and the derivatives, against Python's own arithmetic."""

import math
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special
from support import assert_close

import jostle
from jostle.core.formulas.calculus import Derivative
from jostle.core.formulas.expression import Expression
from jostle.core.formulas.functions import FUNCTIONS
from jostle.core.formulas.graph import Graph
from jostle.core.formulas.interpreter import Evaluator
from jostle.core.formulas.syntax import DEEPEST, LONGEST, components, parse

seeded = settings(derandomize=True, deadline=None, max_examples=150)
X, Y = np.random.default_rng(0).uniform(0.1, 0.9, (2, 300))
NUMPY = {name: getattr(np, name) for name in FUNCTIONS if hasattr(np, name)} | {
    "ln": np.log,
    "erf": special.erf,
    "min": np.minimum,
    "max": np.maximum,
    "pi": np.pi,
    "e": np.e,
}


def built(text, forces=False):
    graph = Graph(forces)
    return parse(text).build(graph, {k: graph.input(k) for k in "xy"})


def value(node, x=X, y=Y):
    return Evaluator([node])({"x": x, "y": y})[0]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_function_and_its_derivative(name):
    arguments = ["3*x + 1" if name in ("acosh", "arccosh") else "x*y + x/9", "y", "2*y"]
    text = f"{name}({', '.join(arguments[: FUNCTIONS[name].least])})"
    node = built(text)
    assert_close(value(node), eval(text, NUMPY | {"x": X, "y": Y}), rtol=1e-14)
    for k, (dx, dy) in {"x": (1e-7, 0), "y": (0, 1e-7)}.items():
        slope = (value(node, X + dx, Y + dy) - value(node, X - dx, Y - dy)) / 2e-7
        assert_close(value(Derivative({k: 1.0})(node)), slope, rtol=1e-6, atol=1e-7)


def combined(parts):
    return st.one_of(
        st.builds("({} {} {})".format, parts, st.sampled_from("+*/"), parts),
        st.builds(
            "({})**{}".format, parts, st.sampled_from(["2", "-3", "0.5", "-1.5", "0.3", "y"])
        ),
        st.builds("{}({})".format, st.sampled_from(["sqrt", "tanh", "abs"]), parts),
        st.builds("where(x < y, {}, {})".format, parts, parts),
    )


@seeded
@given(
    st.recursive(st.sampled_from(["x", "y", "2.0", "0.7", "1.0", "pi"]), combined, max_leaves=7),
    st.booleans(),
)
def test_simplifying_keeps_the_value(text, forces):
    assert_close(
        value(built(text, forces)), eval(text, NUMPY | {"x": X, "y": Y}) + 0 * X, rtol=1e-11
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2*x^2 + 1", 19), ("-x^2", -9), ("2^3^2", 512), ("x² − 2·y ÷ 4", 7), ("2*π", 2 * math.pi),
        ("1 < x <= 3", 1), ("x > 1 and not y < 9 or x == 4", 0), ("(x > 1) & (y != 4)", 0),
        ("y if x > 5 else -y", -4), ("-7 % x + 7 // x", 4), ("log(8, 2)", 3),
        ("max(1, x, y, 2)", 4), ("  1e3 +\n 1_000.", 2000), ("9**9**9**9", math.inf),
    ],
)  # fmt: skip
def test_what_people_type(text, expected):
    assert value(built(text), 3, 4) == pytest.approx(expected, rel=1e-15)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("T*vx/sped", "character 6 .* Did you mean 'speed'"),
        ("x^2 + sni(x)", "character 7 .* Did you mean 'sin'"),
        ("π² + 2x", "character 7 .* write \\*"),
        ("T (x + 1)", "write \\*"),
        ("(x + 1)(x - 1)", "write \\*"),
        ("sin(x", "character 4 .* no partner"),
        ("x +", "ends too soon"),
        ("F = x", "right side"),
        ("np.sin(x)", "Write plain sin"),
        ("0,5*x", "no comma"),
        ("sin*x", "needs brackets"),
        ("atan2(x)", "takes 2"),
        ("lambda*x", "word of Python's"),
        ("m*g", "Call yours g0"),
        ("m1*x", "not on m1"),
        ("__import__('os').getpid()", "no dot|To multiply"),
        ("[x for x in (1, 2)]", "word of Python's"),
        ("'a'*9", "only numbers"),
        ("x*1" + "0" * 400, "too large"),
        ("", "empty"),
    ],
)
def test_a_mistake_is_placed_and_nothing_changes(text, words):
    sim = jostle.NBody([[1, 0]])
    with pytest.raises(jostle.InputError, match=words):
        sim.add_force("mine", force=(text, 0), **({"T": 1} if "T" in text else {}))
    assert sim.parameters == jostle.NBody([[1, 0]]).parameters


def test_limits_of_length_and_depth():
    assert value(built("x" + " " * (LONGEST - 1)), 2) == pytest.approx(2)
    assert value(built("-" * DEEPEST + "x"), 2) == pytest.approx(2)
    for text in (
        "x" * (LONGEST + 1),
        "-" * (DEEPEST + 1) + "x",
        "(" * 400 + "x" + ")" * 400,
        "-" * 999 + "x",
    ):
        with pytest.raises(jostle.InputError, match=r"at most|deep"):
            parse(text)


def test_the_deepest_formula_has_derivatives_of_bounded_size():
    sim = jostle.NBody([[0.3, 0.2]])
    sim.add_force("deep", potential="sin(y+" * 49 + "x" + ")" * 49)
    start = sim.measure()["energy"]
    sim.advance(0.01)
    assert_close(sim.measure()["energy"], start, rtol=1e-12)


PIECES = [*"xyt()()+-*/^,.<>=!&|%'\"[]{}:@~_ \\#\0\ud800π²1290", " if ", " else ", " in ", "not "]
PIECES += "** sin where 1e j lambda True None f' 0x".split()


@settings(seeded, max_examples=1500)
@given(st.one_of(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), st.text(max_size=20)))
def test_any_text_is_a_formula_or_a_clear_refusal(text):
    with suppress(jostle.InputError):
        parse(text).require("xy")
        assert value(built(text)).shape == X.shape


def test_a_vector_on_one_line():
    assert components("(x + 1)*2, where(x, 1, 2)") == ["(x + 1)*2", "where(x, 1, 2)"]
    assert components('("-x", 2, (y))') == ["-x", "2", "(y)"]


@pytest.mark.parametrize(
    ("text", "series"),
    [
        ("y*log(1 + x)/x", [1, -1 / 2, 1 / 3, -1 / 4]),
        ("y/x - y*exp(-x)/x", [1, -1 / 2, 1 / 6, -1 / 24]),
        ("erf(x)/x*y*sqrt(pi)/2", [1, 0, -1 / 3, 0]),
        ("y*(log(1 + x) - x/(1 + x))/x^3*x", [1 / 2, -2 / 3, 3 / 4, -4 / 5]),
        ("(1 - cos(x))*y*x^-2", [1 / 2, 0, -1 / 24, 0]),
        ("x*y/(exp(x) - 1)", [1, -1 / 2, 1 / 12, 0]),
    ],
)
@pytest.mark.parametrize("scale", [1, 1e-15, 3e19])
def test_a_removable_singularity_keeps_its_value_and_its_slope(text, series, scale):
    node = built(
        text.replace("exp", "EXP").replace("x", f"(x/{scale})").replace("EXP", "exp"), True
    )
    x, taylor = np.array([0, 1e-200, 1e-17, 1e-12, -1e-8, 1e-5]), np.polynomial.Polynomial(series)
    assert_close(value(node, x * scale, 2), 2 * taylor(x), rtol=1e-13)
    slope = value(Derivative({"x": scale})(node), x * scale, 2)
    assert_close(slope, 2 * taylor.deriv()(x), atol=1e-12)
    far = np.linspace(0.02, 3, 200)
    assert_close(
        value(node, far * scale, 2),
        eval(text.replace("^", "**"), NUMPY | {"x": far, "y": 2}),
        rtol=1e-11,
    )


@pytest.mark.parametrize(
    "text", ["x^-12 - x^-6 + 1", "x^-50 - x^-49", "sin(x)/x^2", "1/x - 1/x^2 + x"]
)
def test_a_true_pole_stays(text):
    x = np.logspace(-4, 4, 50)
    assert_close(
        value(built(text), x, 0), eval(text.replace("^", "**"), NUMPY | {"x": x}), rtol=1e-12
    )


@pytest.mark.parametrize(
    ("text", "whole", "slope"),
    [
        ("-50/(1 + exp(x))", 0, 0),
        ("1/cosh(x)^2", 0, 0),
        ("exp(x)/(1 + exp(x))", 1, 0),
        ("log(cosh(x)) - x", -math.log(2), 0),
        ("log(1 + exp(x))/x", 1, 0),
        ("x*sinh(x)/cosh(x) - 2*x + x", 0, 0),
        ("1/(1 + x^200)", 0, 0),
    ],
)
def test_a_part_may_overflow_where_the_whole_does_not(text, whole, slope):
    node, x = built(text, True), np.array([300, 400, 709, 710, 711, 2000.0])
    assert_close(value(node, x, 0), whole, atol=1e-9)
    assert_close(value(Derivative({"x": 1.0})(node), x, 0), slope, atol=1e-9)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_bounds_hold_every_value(name):
    arguments = ["5*x*y - 1", "y - 0.3", "2*y"][: FUNCTIONS[name].least]
    f = Expression(built(f"{name}({', '.join(arguments)})"), "xy")
    low, rng = np.array([X, Y]), np.random.default_rng(1)
    width = rng.uniform(0, 1, low.shape) ** 4
    least, most, _ = f.bounds(low, low + width)
    values = f(*(low + width * rng.uniform(size=(40, *low.shape))).swapaxes(0, 1))
    assert not ((values < least - 1e-12) | (values > most + 1e-12)).any()
