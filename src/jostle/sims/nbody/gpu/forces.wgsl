// Sums over pairs. A workgroup loads a tile of sources, which all its threads then pass over.
// Each call adds the sources from job.first to job.end.

const TAU = 6.283185307;

// A pair that is nearer than this share of its distance from the origin needs the low parts.
const CLOSE = 1.0 / 256;
const TEAM = GROUP / 4;
const WIDE_TILE = 2 * GROUP;

var<workgroup> sources: array<vec4f, WIDE_TILE>;
var<workgroup> sources_low: array<vec4f, WIDE_TILE>;

// Adds to the force in `sum`, whose last part is the largest inverse distance so far.
fn add_pair(sum: vec4f, k: u32, d: vec3f, response: vec2f) -> vec4f {
    let inverse = inverseSqrt(fma(d.x, d.x, fma(d.y, d.y, fma(d.z, d.z, job.softening2))));
    var w = sources[k].w;
    if COULOMB { w = response.x * w + response.y * sources_low[k].w; }
    if !FLAT { w *= inverse; }
    return vec4f(fma(vec3f(w * (inverse * inverse)), d, sum.xyz), max(sum.w, inverse));
}

struct Feeler { x: vec3f, i: u32, response: vec2f }

fn feeler(place: u32) -> Feeler {
    let i = min(place, job.count - 1);
    return Feeler(now[i].x, i, vec2f(bodies[i].gravity_response, bodies[i].electric));
}

// Written out, since each turn of a loop costs the check that it ends.
fn add_eight(so_far: vec4f, k: u32, at: Feeler) -> vec4f {
    var sum = add_pair(so_far, k, sources[k].xyz - at.x, at.response);
    sum = add_pair(sum, k + 1, sources[k + 1].xyz - at.x, at.response);
    sum = add_pair(sum, k + 2, sources[k + 2].xyz - at.x, at.response);
    sum = add_pair(sum, k + 3, sources[k + 3].xyz - at.x, at.response);
    sum = add_pair(sum, k + 4, sources[k + 4].xyz - at.x, at.response);
    sum = add_pair(sum, k + 5, sources[k + 5].xyz - at.x, at.response);
    sum = add_pair(sum, k + 6, sources[k + 6].xyz - at.x, at.response);
    return add_pair(sum, k + 7, sources[k + 7].xyz - at.x, at.response);
}

// The `quick` sum over a team's part of the tile, or that part again if a source was close.
fn checked(quick: vec4f, first: u32, at: Feeler) -> vec3f {
    if quick.w * CLOSE * max(abs(at.x.x), max(abs(at.x.y), abs(at.x.z))) < 1 { return quick.xyz; }
    let low = now[at.i].x_low;
    var sum = vec4f();
    for (var k = first; k < first + WIDE_TILE / 4; k++) {
        sum = add_pair(sum, k, difference(sources[k].xyz, sources_low[k].xyz, at.x, low), at.response);
    }
    return sum.xyz;
}

// A thread takes four bodies, which spares reads of the tile, and a quarter of the sources, which
// keeps a large card busy. Four teams of threads thus share the workgroup's bodies.
@compute @workgroup_size(GROUP)
fn far(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let place = GROUP * group.x + lane % TEAM;
    let a = feeler(place);
    let b = feeler(place + TEAM);
    let c = feeler(place + 2 * TEAM);
    let d = feeler(place + 3 * TEAM);
    let first = lane / TEAM * (WIDE_TILE / 4);
    var sums = mat4x3f();
    for (var start = job.first; start < job.end; start += WIDE_TILE) {
        for (var k = lane; k < WIDE_TILE; k += GROUP) {
            let j = members[min(start + k, job.end - 1)];
            let real = f32(start + k < job.end);
            sources[k] = vec4f(now[j].x, real * bodies[j].mass);
            sources_low[k] = vec4f(now[j].x_low, real * bodies[j].charge);
        }
        workgroupBarrier();
        var parts = mat4x4f();
        for (var eight = 0u; eight < WIDE_TILE / 4; eight += 8) {
            let k = (first + eight) & (WIDE_TILE - 8); // which shows that it is within the tile
            parts = mat4x4f(
                add_eight(parts[0], k, a), add_eight(parts[1], k, b),
                add_eight(parts[2], k, c), add_eight(parts[3], k, d),
            );
        }
        sums += mat4x3f(
            checked(parts[0], first, a), checked(parts[1], first, b),
            checked(parts[2], first, c), checked(parts[3], first, d),
        );
        workgroupBarrier();
    }
    sources[lane] = vec4f(sums[0], 0);
    sources[lane + GROUP] = vec4f(sums[1], 0);
    sources_low[lane] = vec4f(sums[2], 0);
    sources_low[lane + GROUP] = vec4f(sums[3], 0);
    workgroupBarrier();
    var sum = vec4f();
    for (var k = lane % TEAM + lane / TEAM % 2 * GROUP; k < (lane / TEAM % 2 + 1) * GROUP; k += TEAM) {
        sum += select(sources[k], sources_low[k], lane >= 2 * TEAM);
    }
    let i = GROUP * group.x + lane;
    if i < job.count { now[i].far += select(bodies[i].gravity_response, 1.0, COULOMB) * sum.xyz; }
}

// The nuclear law at s: V, its integral from 1, and a bound on its slope. See laws.py.
fn law(s: f32) -> vec3f {
    if s >= 1 { return vec3f(); }
    switch job.law {
        case SINE: {
            // WGSL promises a sine only from -pi to pi.
            let half = sin(TAU / 2 * s);
            return vec3f(-sin(TAU * (s - 0.5)), 2 * half * half / TAU, TAU);
        }
        case HOOKE: { return vec3f(2 * s - 1, s * (s - 1), 2); }
        case YUKAWA: {
            let screened = exp(-SCREENING * s) / s;
            let V = screened * (1 / s + SCREENING);
            return vec3f(V, exp(-SCREENING) - screened, V * (2 / s + SCREENING));
        }
        case LENNARD_JONES: {
            let w2 = SIGMA * SIGMA / (s * s);
            let w6 = w2 * w2 * w2;
            let edge6 = pow(SIGMA, 6.0);
            let well = 4 * (w6 * (w6 - 1) - edge6 * (edge6 - 1));
            return vec3f(24 * w6 * (1 - 2 * w6) / s, well, 24 * w6 * (7 + 26 * w6) / (s * s));
        }
        default: {
            let cells = f32(arrayLength(&table) - 1);
            let k = u32(min(s * cells, cells - 1));
            let part = s * cells - f32(k);
            let V = mix(table[k].x, table[k + 1].x, part);
            return vec3f(V, table[k].y + (table[k].x + V) / 2 * part / cells, table[k].z);
        }
    }
}

fn moved(i: u32) -> f32 {
    if job.stepped == 0 { return 0; }
    return length(difference(now[i].x, now[i].x_low, before[i].x, before[i].x_low));
}

@compute @workgroup_size(GROUP)
fn near(@builtin(global_invocation_id) id: vec3u, @builtin(local_invocation_index) lane: u32) {
    let i = members[job.sources + min(id.x, job.nucleons - 1)];
    let at = Wide(now[i].x, now[i].x_low);
    let range = job.reach + moved(i);
    var field = vec3f();
    var jump_correction = vec3f();
    var stiffness = 0.0;
    for (var start = job.first; start < job.end; start += GROUP) {
        let loaded = members[job.sources + min(start + lane, job.end - 1)];
        tile[lane] = vec4f(now[loaded].x, bodies[loaded].nuclear);
        tile_low[lane] = vec4f(now[loaded].x_low, moved(loaded));
        workgroupBarrier();
        for (var k = 0u; k < min(GROUP, job.end - start); k++) {
            let d = difference(tile[k].xyz, tile_low[k].xyz, at.high, at.low);
            let r2 = dot(d, d);
            let within = range + tile_low[k].w;
            if r2 >= within * within || r2 == 0 { continue; }
            let r = sqrt(r2);
            let s = r / job.reach;
            let here = law(s);
            field += tile[k].w * here.x / r * d;
            stiffness += abs(tile[k].w) * here.z / job.reach;
            if job.stepped == 0 { continue; }
            // Where the law jumps, the mean force over the step is not that of its two ends.
            let j = members[job.sources + start + k];
            let d0 = difference(before[j].x, before[j].x_low, before[i].x, before[i].x_low);
            let s0 = length(d0) / job.reach;
            let there = law(s0);
            let jumped = (s < 1) != (s0 < 1) || abs(here.x - there.x) > 4 * here.z * abs(s - s0);
            if jumped && abs(s - s0) > 1e-5 {
                let mean = (here.y - there.y) / (s - s0);
                jump_correction += tile[k].w * (mean - (here.x + there.x) / 2) / r * d;
            }
        }
        workgroupBarrier();
    }
    if id.x < job.nucleons {
        now[i].near += bodies[i].binding * field;
        now[i].jump_correction += bodies[i].binding * jump_correction;
        now[i].stiffness += abs(bodies[i].binding) * stiffness;
    }
}
