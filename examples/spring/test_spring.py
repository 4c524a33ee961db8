from jostle import testing


class TestSpring(testing.CommonTests):
    kinds = ("spring",)
    drifts = {"spring/swing": 0.01**2 / 4}  # The leapfrog's energy is off by (ω dt)² / 4 at most.
