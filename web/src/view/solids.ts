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
    float diffuse = max(dot(facing, vec3(-0.55, 0.65, 0.52)), 0.0);
    float shine = pow(max(dot(facing, vec3(-0.31, 0.37, 0.87)), 0.0), 40.0);
    paint = paint * (0.3 + 0.78 * diffuse) + 0.22 * shine;
  }
  color = shade.a * vec4(paint, 1.0);
  if (contours > 0.0 && local.y > 0.99 && slope > 0.0) {
    float level = local.x * (contours + 1.0);
    float away = abs(level - clamp(round(level), 1.0, contours)) / (slope * (contours + 1.0));
    // On a solid surface they are dark grooves; on a veil, faint lines.
    if (colormap[0].a == 1.0) color.rgb *= mix(0.1, 1.0, clamp(away - 0.5, 0.0, 1.0));
    else color = mix(color, vec4(vec3(light ? 0.0 : 1.0), 1.0), 0.2 * (1.0 - min(away, 1.0)));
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
  float side = max(viewport.x, viewport.y), wanted = side * place.w / p.z, radius = max(wanted, 0.6);
  rock = vec3(motion.w, radius, wanted * wanted / (radius * radius));

  vec3 axis = normalize(fract(motion.w * vec3(17.3, 59.1, 131.7)) - 0.499);
  float angle = 40.0 * motion.w + (time + coasted) * (0.3 + 1.2 * fract(motion.w * 211.0));
  mat3 crossing = mat3(0.0, axis.z, -axis.y, -axis.z, 0.0, axis.x, axis.y, -axis.x, 0.0);
  turn = mat3(1.0) + sin(angle) * crossing + (1.0 - cos(angle)) * crossing * crossing;

  local = corner() * 1.45;
  vec2 pixels = side * p.xy / p.z + local * radius;
  gl_Position = p.z > 0.0 ? vec4(2.0 * pixels / viewport, 0.99 - 1.98 / (1.0 + p.z), 1.0) : HIDDEN;
}`,
  fragment: FRAGMENT + /* glsl */ `
uniform bool shining;
flat in mat3 turn;
flat in vec3 rock;

const vec3 FACES[10] = vec3[](
  vec3(0.577, 0.577, 0.577), vec3(-0.577, 0.577, 0.577), vec3(0.577, -0.577, 0.577),
  vec3(0.577, 0.577, -0.577), vec3(0.0, 0.357, 0.934), vec3(0.0, -0.357, 0.934),
  vec3(0.934, 0.0, 0.357), vec3(0.934, 0.0, -0.357), vec3(0.357, 0.934, 0.0), vec3(-0.357, 0.934, 0.0)
);

void main() {
  float r = length(local), cover = clamp((1.0 - r) * rock.y + 0.5, 0.0, 1.0);
  vec3 paint = mix(vec3(0.72, 0.56, 0.43), vec3(0.58, 0.61, 0.68), fract(rock.x * 37.0));
  if (shining) {
    paint = mix(vec3(1.0, 0.72, 0.35), vec3(1.0, 0.96, 0.82), fract(rock.x * 37.0));
    paint = themed(paint) * (0.72 + 0.28 * sqrt(max(1.0 - r * r, 0.0)));
  } else if (rock.y < 2.0) {
    paint *= 0.62;
  } else {
    vec3 from = turn * vec3(local, 0.0), sight = turn[2], face = sight;
    float front = 9.0, back = -9.0;
    for (int k = 0; k < 10; k++) {
      float rate = dot(FACES[k], sight), side = rate < 0.0 ? -1.0 : 1.0;
      vec2 depth = 0.66 + 0.36 * fract(rock.x * (vec2(97.1, 413.7) + 29.3 * float(k)));
      vec2 hits = (vec2(depth.x, -depth.y) - dot(FACES[k], from)) / (rate + side * 1e-5);
      if (max(hits.x, hits.y) < front) { front = max(hits.x, hits.y); face = side * FACES[k]; }
      back = max(back, min(hits.x, hits.y));
    }
    cover = clamp(0.4 * (front - back) * rock.y, 0.0, 1.0);
    vec3 spot = from + front * sight;
    float grain = sin(9.0 * spot.x + 3.0 * sin(7.0 * spot.y)) * sin(11.0 * spot.z + 3.0 * sin(8.0 * spot.x));
    vec3 normal = normalize(face + 0.45 * spot) * turn;
    paint *= (0.12 + 1.05 * max(dot(normal, vec3(-0.6, 0.55, 0.58)), 0.0)) * (1.0 + 0.07 * grain);
  }
  if (cover < 0.15) discard;
  color = cover * rock.z * vec4(paint, 1.0);
}`,
};
