// Shaders for the layers that cover areas. See shaders.ts for what they have in common.

import { FRAGMENT, VERTEX } from "./shaders.ts";

export const bars = {
  vertex: VERTEX + /* glsl */ `
void main() {
  vec4 edges = texel(2 * (gl_VertexID / 6));
  tint = texel(2 * (gl_VertexID / 6) + 1);
  gl_Position = project(vec3(mix(edges.xy, edges.zw, 0.5 + 0.5 * corner()), 0.0));
}`,
  fragment: FRAGMENT + "void main() { color = tint; }",
};

export const surface = {
  vertex: VERTEX + /* glsl */ `
uniform int rows;
uniform int columns;
uniform bool lit;
out vec3 upward;

vec4 at(int row, int column) { return texel(clamp(row, 0, rows - 1) * columns + clamp(column, 0, columns - 1)); }

void main() {
  int quad = gl_VertexID / 6;
  int row = quad / (columns - 1) + int(corner().x > 0.0), column = quad % (columns - 1) + int(corner().y > 0.0);
  vec4 here = at(row, column);
  local = here.w < 0.0 ? vec2(0.5, 0.0) : vec2(here.w, 1.0); // the value, and whether it is no hole
  upward = vec3(0.0, 0.0, 1.0);
  if (lit) {
    vec3 across = (at(row + 1, column) - at(row - 1, column)).xyz;
    upward = mat3(viewMatrix) * normalize(cross(across, (at(row, column + 1) - at(row, column - 1)).xyz) + 1e-12);
  }
  gl_Position = project(here.xyz);
}`,
  fragment: FRAGMENT + /* glsl */ `
uniform vec4 colormap[9];
uniform bool lit;
uniform float contours;
in vec3 upward;

void main() {
  float slope = fwidth(local.x);
  if (local.y < 0.01) discard;
  float place = 7.999 * clamp(local.x, 0.0, 1.0);
  vec4 shade = mix(colormap[int(place)], colormap[int(place) + 1], fract(place));
  vec3 paint = shade.rgb;
  if (lit) {
    vec3 facing = normalize(gl_FrontFacing ? upward : -upward);
    paint = shaded(paint, facing, SURFACE_LIGHT, SURFACE_HALFWAY, SURFACE_FINISH);
  }
  color = shade.a * vec4(paint, 1.0);
  if (contours > 0.0 && local.y > 0.99 && slope > 0.0) {
    float level = local.x * (contours + 1.0);
    float away = abs(level - clamp(round(level), 1.0, contours)) / (slope * (contours + 1.0));
    color = mix(color, vec4(vec3(light ? 0.0 : 1.0), 1.0), CONTOUR_OPACITY * (1.0 - min(away, 1.0)));
  }
}`,
};

// A rock is the space between ten pairs of parallel faces, each at a depth of its own.
export const rocks = {
  vertex: VERTEX + /* glsl */ `
uniform float time;
uniform float coasted;
flat out mat3 turn;
flat out vec3 rock; // its shape, its radius in pixels, and its brightness

void main() {
  vec4 place = texel(2 * (gl_VertexID / 6)), motion = texel(2 * (gl_VertexID / 6) + 1);
  vec3 p = place.xyz + coasted * motion.xyz;
  float side = max(viewport.x, viewport.y), wanted = side * place.w / p.z, radius = max(wanted, LEAST_ROCK);
  rock = vec3(motion.w, radius, wanted * wanted / (radius * radius));

  vec3 axis = normalize(fract(motion.w * AXIS_HASH) - 0.499);
  float angle = ANGLE_HASH * motion.w + (time + coasted) * (ROCK_SPIN.x + ROCK_SPIN.y * fract(motion.w * SPIN_HASH));
  mat3 crossing = mat3(0.0, axis.z, -axis.y, -axis.z, 0.0, axis.x, axis.y, -axis.x, 0.0);
  turn = mat3(1.0) + sin(angle) * crossing + (1.0 - cos(angle)) * crossing * crossing;

  local = corner() * ROCK_REACH;
  vec2 pixels = side * p.xy / p.z + local * radius;
  gl_Position = p.z > 0.0 ? vec4(2.0 * pixels / viewport, 0.99 - 1.98 / (1.0 + p.z), 1.0) : HIDDEN;
}`,
  fragment: FRAGMENT + /* glsl */ `
uniform bool shining;
flat in mat3 turn;
flat in vec3 rock;

void main() {
  float r = length(local), cover = clamp((1.0 - r) * rock.y + 0.5, 0.0, 1.0);
  vec3 paint = mix(ROCK_TINTS[0], ROCK_TINTS[1], fract(rock.x * TINT_HASH));
  if (shining) {
    paint = mix(STAR_TINTS[0], STAR_TINTS[1], fract(rock.x * TINT_HASH));
    paint = themed(paint) * (1.0 - LIMB_DARKENING + LIMB_DARKENING * sqrt(max(1.0 - r * r, 0.0)));
  } else if (rock.y < FACETED_RADIUS) {
    paint *= FAR_ROCK_SHADE;
  } else {
    vec3 from = turn * vec3(local, 0.0), sight = turn[2], face = sight;
    float front = 9.0, back = -9.0;
    for (int k = 0; k < 10; k++) {
      float rate = dot(ROCK_FACES[k], sight), side = rate < 0.0 ? -1.0 : 1.0;
      vec2 depth = FACE_DEPTH.x + FACE_DEPTH.y * fract(rock.x * (DEPTH_HASH.xy + DEPTH_HASH.z * float(k)));
      vec2 hits = (vec2(depth.x, -depth.y) - dot(ROCK_FACES[k], from)) / (rate + side * 1e-5);
      if (max(hits.x, hits.y) < front) { front = max(hits.x, hits.y); face = side * ROCK_FACES[k]; }
      back = max(back, min(hits.x, hits.y));
    }
    cover = clamp(ROCK_EDGE * (front - back) * rock.y, 0.0, 1.0);
    vec3 spot = from + front * sight;
    vec4 wave = GRAIN_WAVES * spot.xyzx;
    float grain = sin(wave.x + GRAIN_WARP * sin(wave.y)) * sin(wave.z + GRAIN_WARP * sin(wave.w));
    vec3 normal = normalize(face + ROCK_ROUNDING * spot) * turn;
    paint *= (ROCK_FINISH.x + ROCK_FINISH.y * max(dot(normal, ROCK_LIGHT), 0.0)) * (1.0 + ROCK_GRAIN * grain);
  }
  if (cover < 0.15) discard;
  color = cover * rock.z * vec4(paint, 1.0);
}`,
};
