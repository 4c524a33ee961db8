"""Where each quantity is, in the Hermite scheme's `Arrays`."""

# Rows of `own`, which has a column for each body. X + CARRY is its position at the time SINCE.
X, CARRY, V, A, JERK, SNAP, CRACKLE = range(0, 21, 3)
SINCE, STEP, STRENGTH, SIZE = range(21, 25)  # STRENGTH is G m, or a whole group's
# The share of A, JERK and SNAP that is from beyond its neighbours, as it was at FAR_SINCE.
FAR, FAR_SINCE, FAR_DUE, REACH2 = 25, 34, 35, 36
LOCAL_X, LOCAL_V = 37, 40  # a member of a subsystem, from their centre of mass
# The power that the surroundings take from it, with two derivatives, and all that they have taken.
# STRAIN counts its late steps that were as short as a switch may make them.
POWER, WORK, STRAIN, ROWS = 43, 46, 47, 48
# Rows of `links`: its group's leader, or −1; steps until it looks for one (−1 for now, or −2 − j
# if it is falling too deep toward j); how many neighbours it has; and which hurries it most, or −1.
LEADER, WAIT, COUNT, PARTNER = range(4)
# The time is ORIGIN + EPOCHS EPOCH + NOW. CONTACT is a span that the leapfrog must take.
ORIGIN, EPOCHS, EPOCH, NOW, CEILING, CONTACT = range(6)
# Rows of `now`, as predicted for the time STAMP. The position is X + OFFSET.
OFFSET, VELOCITY, ACCELERATION, STAMP = 0, 3, 6, 9
# A row of `found` begins with A, JERK and SNAP, for which the far share was extrapolated. If that
# has now been summed anew, then come what the extrapolation missed, and how long it had run.
MISSED, FAR_SPAN, RATE2, FAR_RATE2, ELAPSED, QUICKEST, EDGE, TAKEN = 9, *range(18, 25)
FOUND = TAKEN + 3  # EDGE is the time to a switch in a perturbation, and TAKEN is as POWER.
MOST_MEMBERS = 12  # of a subsystem
