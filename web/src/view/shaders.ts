// Each item is a quad of six vertices, which reads its two texels from `items` by its number.
// Colours are premultiplied by alpha.

import { CONSTANTS } from "./style.ts";

export const ROW = 2048;

export const VERTEX = CONSTANTS + /* glsl */ `
uniform highp sampler2D items;
uniform vec2 viewport; // device pixels
uniform float pixel; // device pixels in a nominal one
out vec2 local;
out vec4 tint;

vec4 texel(int index) { return texelFetch(items, ivec2(index % ${ROW}, index / ${ROW}), 0); }
vec2 corner() {
  int k = gl_VertexID % 6;
  return vec2(k == 1 || k == 2 || k == 4 ? 1.0 : -1.0, k == 2 || k == 4 || k == 5 ? 1.0 : -1.0);
}
vec4 project(vec3 p) { return projectionMatrix * (viewMatrix * vec4(p, 1.0)); }
vec4 shifted(vec4 p, vec2 pixels) { return vec4(p.xy + 2.0 * pixels / viewport * p.w, p.zw); }
vec2 onScreen(vec4 p) { return 0.5 * viewport * p.xy / p.w; }
const vec4 HIDDEN = vec4(2.0, 2.0, 2.0, 1.0);
`;

export const FRAGMENT = CONSTANTS + /* glsl */ `
uniform float opacity;
uniform bool light;
in vec2 local;
in vec4 tint;
out vec4 color;

vec3 themed(vec3 c) { return light ? LIGHT_GAIN * pow(c, vec3(LIGHT_GAMMA)) : c; }
vec3 shaded(vec3 body, vec3 normal, vec3 lamp, vec3 halfway, vec4 finish) {
  float diffuse = max(dot(normal, lamp), 0.0), shine = pow(max(dot(normal, halfway), 0.0), finish.w);
  return body * (finish.x + finish.y * diffuse) + finish.z * shine;
}
`;

export const points = {
  vertex: VERTEX + /* glsl */ `
uniform bool glow;
uniform bool ring;
uniform float home; // the camera's first distance
uniform int hazeEvery; // Some glows also shed a wide, faint light, as unresolved stars do.
out float radius;
out float haze;
uniform int washed; // So many items are drawn first as a wash, and then again as spheres.
out float wash;

void main() {
  int item = gl_VertexID / 6;
  wash = float(item < washed);
  item -= item < washed ? 0 : washed;
  vec4 place = texel(2 * item), look = texel(2 * item + 1);
  vec4 p = project(place.xyz);
  float nearness = clamp(pow(home / p.w, glow ? 0.45 : 0.25), FARTHEST, NEAREST);
  float wanted = max(look.w * pixel * nearness, place.w * projectionMatrix[1][1] * 0.5 * viewport.y / p.w);
  wanted = wanted * mix(1.0, WASH_RADIUS, wash) + (ring ? RING_GAP * pixel : 0.0);
  radius = max(wanted, glow ? LEAST_GLOW : LEAST_SPHERE);
  tint = vec4(look.rgb, wanted * wanted / (radius * radius));
  haze = glow && item % hazeEvery == 0 ? HAZE_RADIUS * pixel * nearness : 0.0;
  local = corner() * max(radius + (glow ? 0.0 : ring ? 1.0 + pixel : 1.0), haze);
  gl_Position = p.w > 0.0 ? shifted(p, local) : HIDDEN;
}`,
  fragment: FRAGMENT + /* glsl */ `
uniform bool glow;
uniform bool ring;
uniform float pixel;
in float radius;
in float haze;
in float wash;
uniform int washed;

void main() {
  float r = length(local) / radius;
  if (ring) {
    color = clamp(RING_HALF_WIDTH * pixel + 0.5 - abs(r - 1.0) * radius, 0.0, 1.0) * vec4(themed(tint.rgb), 1.0);
    return;
  }
  if (glow) {
    float edge = max(1.0 - r * r, 0.0);
    float amount = opacity * tint.a * edge * edge / (1.0 + GLOW_FALLOFF * r * r);
    if (haze > 0.0) amount += HAZE_OPACITY * pow(max(1.0 - dot(local, local) / (haze * haze), 0.0), 3.0);
    float strength = max(max(tint.r, tint.g), max(tint.b, 1e-3));
    // On white, light becomes ink of the same hue.
    vec3 ink = GLOW_INK * pow(tint.rgb / strength, vec3(INK_GAMMA));
    color = light ? amount * strength * vec4(ink, 1.0) : amount * vec4(tint.rgb, 0.0);
    return;
  }
  vec3 body = tint.rgb, unlit = themed(body);
  if (washed > 0) {
    // The eye sees a thin dye more strongly than its share, on black and on white alike.
    float strength = max(max(body.r, body.g), max(body.b, 1e-3));
    vec3 hue = pow(body / strength, vec3(LIGHT_GAMMA));
    float thickness = light ? 1.0 - pow(1.0 - strength, INK_GAMMA) : pow(strength, DYE_GAMMA);
    body = unlit = light ? mix(vec3(1.0), DYE_GAIN * hue, thickness * sqrt(thickness)) : thickness * hue;
  }
  if (wash > 0.5) {
    color = pow(max(1.0 - r * r, 0.0), 1.5) * vec4((light ? WASH_ON_LIGHT : WASH_ON_DARK) * body, 1.0);
    return;
  }
  float cover = clamp((1.0 - r) * radius + 0.5, 0.0, 1.0);
  if (cover < 0.1) discard;
  vec3 normal = vec3(local / radius, sqrt(max(1.0 - r * r, 0.0)));
  vec3 lit = shaded(body, normal, SPHERE_LIGHT, SPHERE_HALFWAY, SPHERE_FINISH);
  vec2 radii = washed > 0 ? SHADED_INK_RADII : SHADED_RADII;
  float alpha = opacity * tint.a * cover;
  color = alpha * vec4(mix(unlit, lit, smoothstep(radii.x, radii.y, radius)), 1.0);
}`,
};

// A point's texels are its position and opacity (negative at a line's end), then its colour
// and its distance along the line.
export const lines = {
  vertex: VERTEX + /* glsl */ `
uniform float width;
uniform float density;
out float along;

void main() {
  int item = gl_VertexID / 6;
  vec4 from = texel(2 * item), to = texel(2 * item + 2);
  vec4 a = project(from.xyz), b = project(to.xyz);
  float inFrontA = a.z + a.w, inFrontB = b.z + b.w;
  if (from.w < 0.0 || max(inFrontA, inFrontB) <= 0.0) { gl_Position = HIDDEN; return; }
  if (inFrontA < 0.0) a = mix(a, b, inFrontA / (inFrontA - inFrontB));
  else if (inFrontB < 0.0) b = mix(b, a, inFrontB / (inFrontB - inFrontA));

  vec2 side = corner(), heading = normalize(onScreen(b) - onScreen(a) + 1e-9);
  vec4 look = texel(2 * item + (side.x < 0.0 ? 1 : 3));
  float reach = 0.5 * width * max(pixel, LEAST_LINE * density);
  local = vec2(reach, side.y * (reach + 1.0));
  tint = vec4(look.rgb, abs(side.x < 0.0 ? from.w : to.w));
  along = look.w;
  gl_Position = shifted(side.x < 0.0 ? a : b, local.y * vec2(-heading.y, heading.x));
}`,
  fragment: FRAGMENT + /* glsl */ `
uniform float dash; // the length of a dash and its gap, or 0
in float along;

void main() {
  if (dash > 0.0 && fract(along / dash) > DASH_SHARE) discard;
  float cover = clamp(local.x + 0.5 - abs(local.y), 0.0, 1.0);
  color = opacity * tint.a * cover * vec4(themed(tint.rgb), 1.0);
}`,
};

export const arrows = {
  vertex: VERTEX + /* glsl */ `
uniform vec3 paint;
out vec3 shape; // the lengths of the arrow and of its head, and the shaft's half-width

void main() {
  int item = gl_VertexID / 6;
  vec4 tail = project(texel(2 * item).xyz), tip = project(texel(2 * item + 1).xyz);
  vec2 span = onScreen(tip) - onScreen(tail);
  float size = length(span);
  if (min(tail.w, tip.w) <= 0.0 || size < 1.0) { gl_Position = HIDDEN; return; }
  shape = vec3(size, min(HEAD_LENGTH * pixel, HEAD_SHARE * size), min(SHAFT_HALF_WIDTH * pixel, SHAFT_SHARE * size));
  local = vec2(corner().x < 0.0 ? 0.0 : size, corner().y * (HEAD_SLOPE * shape.y + 1.0));
  tint = vec4(paint, 1.0);
  gl_Position = shifted(tail, (local.x * span + local.y * vec2(-span.y, span.x)) / size);
}`,
  fragment: FRAGMENT + /* glsl */ `
in vec3 shape;

void main() {
  float toTip = shape.x - local.x;
  float halfWidth = toTip < shape.y ? HEAD_SLOPE * toTip : shape.z;
  color = clamp(halfWidth + 0.5 - abs(local.y), 0.0, 1.0) * vec4(themed(tint.rgb), 1.0);
}`,
};
