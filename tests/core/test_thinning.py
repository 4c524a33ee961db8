import numpy as np

from jostle.view.downsampling import downsampled
from jostle.view.layers import Points, Scene


def scene_of(ids):
    radius = np.where(ids == 777, 5.0, 1.0)
    position = np.outer(ids, [1.0, 0, 0])
    return Scene([Points(position, position * 0, radius, radius * 0, ids=ids)], [])


def test_a_small_scene_is_whole():
    scene = scene_of(np.arange(1000))
    assert downsampled(scene, 1000).layers[0] is scene.layers[0]
    assert downsampled(scene, 1000).caption == ""


def test_the_sample_is_even_and_says_so_and_keeps_what_stands_out():
    scene = downsampled(scene_of(np.arange(50_000)), 1000)
    shown = scene.layers[0].ids
    assert scene.caption.startswith(f"Showing {len(shown)} of 50,000")
    assert 900 < len(shown) <= 1002
    assert np.ptp(np.histogram(shown, 10)[0]) < 10
    assert 777 in shown
    np.testing.assert_array_equal(scene.layers[0].position[:, 0], shown)


def test_the_sample_holds_still_when_others_vanish():
    ids = np.arange(50_000)
    before, after = (downsampled(scene_of(some), 1000).layers[0].ids for some in (ids, ids[100:]))
    np.testing.assert_array_equal(before[before >= 100], after)
