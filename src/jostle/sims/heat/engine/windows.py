"""Windows of time, each four times as long as the one before.

Within one, the temperatures are smooth in the logarithm of the time, whatever their rates. So a
few of them give all the others, by Chebyshev interpolation.
"""

import math

from jostle.numerics import chebyshev

RATIO = 4.0
TIMES = RATIO ** ((chebyshev.nodes(20, ends=True) + 1) / 2)  # over the first; enough for 1e-13


def index(time: float) -> int:
    """Of the window from RATIO ** index that holds this time."""
    return math.floor(math.log(time, RATIO))
