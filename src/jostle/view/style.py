"""How layers look. `render` uses these, and web/generate.py gives them to the shaders.

Sizes are in pixels. A light is a direction, as the viewer sees it: right, up and out.
"""

THEMES = {
    "dark": {"sky": "#05070d", "line": "#273044", "text": "#e6eaf2", "quiet": "#9aa5ba"},
    "light": {"sky": "#ffffff", "line": "#d3d8e2", "text": "#182032", "quiet": "#525d73"},
}
LIGHT_GAIN, LIGHT_GAMMA = 0.86, 1.35  # Colours made for a dark sky are too pale for a white one.

FIELD_OF_VIEW, NEAR_PLANE = 30, 1 / 200  # degrees, and a share of the distance to the target
MARGIN = 1.16  # The camera takes in so many of a view's radii, along the picture's shorter side.
NOMINAL_SIZE, SIZE_POWER = 800, 0.65  # Sizes are for a picture this high, and grow as this power.
FARTHEST, NEAREST = 0.55, 2.5  # the least and the most that distance scales a point

# What is too small to sample is drawn larger and fainter.
LEAST_SPHERE, LEAST_GLOW, LEAST_ROCK, LEAST_LINE = 0.9, 1.5, 0.6, 0.8
GLOW_FALLOFF, GLOW_INK, INK_GAMMA = 4, 0.5, 2.2
HAZE_RADIUS, HAZE_OPACITY, MOST_HAZES = 20, 0.055, 3500  # a wide light, as of unresolved stars
WASH_RADIUS, WASH_ON_DARK, WASH_ON_LIGHT, DYE_GAIN, DYE_GAMMA = 5.5, 0.84, 0.96, 0.94, 0.56
RING_GAP, RING_HALF_WIDTH = 3, 0.7
DASH_PERIOD, DASH_SHARE, TRAIL_FADE = 10, 0.55, 1.1
HEAD_LENGTH, HEAD_SHARE, HEAD_SLOPE, SHAFT_HALF_WIDTH, SHAFT_SHARE = 11, 0.45, 0.42, 0.9, 0.06

# Blinn–Phong shading. A finish is the ambient, diffuse and specular parts, and the exponent.
SPHERE_LIGHT, SPHERE_HALFWAY = (-0.4, 0.5, 0.77), (-0.27, 0.34, 0.9)
SURFACE_LIGHT, SURFACE_HALFWAY = (-0.55, 0.65, 0.52), (-0.31, 0.37, 0.87)
SPHERE_FINISH, SURFACE_FINISH = (0.42, 0.66, 0.3, 28), (0.3, 0.78, 0.22, 40)
SHADED_RADII, SHADED_INK_RADII = (1.0, 5.0), (2.5, 9.0)  # over which a flat dot becomes a sphere
CONTOUR_OPACITY = 0.2

# A rock is the space between ten pairs of faces. Its looks follow from its shape, by the hashes.
_A, _B, _C = 0.577, 0.357, 0.934
ROCK_FACES = (
    *((_A, _A, _A), (-_A, _A, _A), (_A, -_A, _A), (_A, _A, -_A), (0.0, _B, _C)),
    *((0.0, -_B, _C), (_C, 0.0, _B), (_C, 0.0, -_B), (_B, _C, 0.0), (-_B, _C, 0.0)),
)
ROCK_TINTS = (0.72, 0.56, 0.43), (0.58, 0.61, 0.68)
STAR_TINTS = (1.0, 0.72, 0.35), (1.0, 0.96, 0.82)
TINT_HASH, ANGLE_HASH, SPIN_HASH = 37, 40, 211
AXIS_HASH, DEPTH_HASH, GRAIN_WAVES = (17.3, 59.1, 131.7), (97.1, 413.7, 29.3), (9, 7, 11, 8)
ROCK_SPIN, FACE_DEPTH = (0.3, 1.2), (0.66, 0.36)  # the least, and the range
ROCK_REACH, ROCK_ROUNDING, ROCK_EDGE, ROCK_GRAIN, GRAIN_WARP = 1.45, 0.45, 0.4, 0.07, 3
ROCK_LIGHT, ROCK_FINISH, FACETED_RADIUS = (-0.6, 0.55, 0.58), (0.12, 1.05), 2
FAR_ROCK_SHADE, LIMB_DARKENING = 0.62, 0.28
