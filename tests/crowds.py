"""Arrangements of many bodies, and the error that `tolerance` is a promise about."""

import numpy as np


def directions(rng, count, dim):
    vectors = rng.normal(size=(count, dim))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def crowd(kind, count, dim, seed=0):
    """The arguments of an NBody."""
    rng = np.random.default_rng(seed)
    x = directions(rng, count, dim) / np.sqrt(rng.random((count, 1)) ** (-2 / 3) - 1)
    others = {"mass": 1 / count}
    if kind == "disc":
        x = rng.normal(0, 0.01, (count, dim))
        x[:, :2] = directions(rng, count, 2) * rng.gamma(2, 1, (count, 1))
    elif kind == "clumps":
        x[::2, 0] += 1e4
    elif kind == "masses":
        others["mass"] = 10 ** rng.uniform(-6, 0, count)
    elif kind == "plasma":
        x, others = rng.random((count, dim)), {"charge": np.resize([1, -1], count), "G": 0}
    elif kind == "charged cluster":
        others["charge"] = np.resize([30, -30, 0], count) / count
    elif kind == "salt":
        x = np.indices((round(count ** (1 / dim)),) * dim).reshape(dim, -1).T
        others = {"charge": (-1) ** x.sum(axis=1), "G": 0}
    elif kind == "line":
        x = np.outer(rng.random(count), [1, 2, 3][:dim])
    elif kind == "outlier":
        x[0] = 1e9
    elif kind == "star":
        others["mass"] = np.append(1e6, np.ones(count - 1))
    elif kind == "tracers":
        others["mass"] = np.resize([1, 0, 0], count) / count
    else:
        assert kind == "plummer"
    return {"position": x, **others}


def rms_error(found, exact):
    size = np.linalg.norm(exact, axis=1)
    errors = np.linalg.norm(found - exact, axis=1) / np.maximum(size, 0.01 * np.median(size))
    return np.sqrt(np.mean(errors**2))
