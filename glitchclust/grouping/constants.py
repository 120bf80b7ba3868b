"""Every constant of the way from components to families. docs/benchmarks.md has the ablation of each.

Lengths are in units of the points' own noise, and z is a number of standard deviations.
"""

# What a valley must reach (G3). The search may choose its axis and windows, so chance alone gives a z near 3.
Z_MANY = 4.0  # between large groups, in which a real valley is unmistakable
Z_FEW = 2.9  # between small ones, which cannot show more, at the usual distance
FEW = 20.0  # members of the smaller group at which the two count equally
USUAL_DISTANCE = 6.5  # farther apart, small groups are less likely to be of one family
Z_PER_LOG_DISTANCE = 1.15
Z_SECOND_LOOK = 0.3  # more, for each further search: among the precise half, or with no division proposed

# How it is measured (G1, G2).
RIDGE = 20.0  # imagined members that scatter by noise alone; they stop a small group's axis from fitting its noise
RESOLUTION = 0.16  # the denoiser's tiles leave ripples finer than this
CROWDING = 12.0  # a rim of k points is at least RESOLUTION * (1 + CROWDING / k) wide: a few may coincide by chance
FEWEST = 8  # points on each side, for a further search to have any power

# The pieces that are then joined (G4).
Z_CUT = 1.8  # a cut only proposes, so little is needed
PIECE = 35  # a larger piece could hide a small family
NEIGHBOURS = 4  # each group is tested against its nearest ones

# Loops (G5).
SECTORS = 16
EVEN = 0.18  # of an even share, that each sector holds; strays between separate families give 0.05
HOLLOW = 0.65  # lower over upper quartile of the radius; a Gaussian has 0.46, and an even disc 0.58
RADIUS = 4.0  # a smaller ring is no wider than the families around it

# Doubt (G8), in depths, which are 1 at the test's level.
DOUBTFUL = 0.85  # a family with a deeper valley within may be several
BROAD = 5.5  # so may one that is wider than this: overlapping classes leave no valley
CLEAR = 1.35  # one with a shallower valley beside it may belong with that neighbour; also the bar for drift and loops
MINOR = 0.25  # of a family's size: a smaller neighbour or fringe says little about it
SOFTNESS = 0.1  # a valley's odds of being real grow by e with so much more depth
