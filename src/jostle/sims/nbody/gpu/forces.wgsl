// Sums over pairs. A workgroup loads a tile of sources, which all its threads then pass over.
// Each call adds the sources from job.first to job.end.

const TAU = 6.283185307;

fn pair_force(source: vec4f, low: vec4f, at: Wide, response: vec2f) -> vec3f {
    let d = difference(source.xyz, low.xyz, at.high, at.low);
    let inverse = inverseSqrt(fma(d.x, d.x, fma(d.y, d.y, fma(d.z, d.z, job.softening2))));
    var w = source.w;
    if COULOMB { w = response.x * source.w + response.y * low.w; }
    if !FLAT { w *= inverse; }
    return w * (inverse * inverse) * d;
}

// Each thread takes two bodies, which halves the reads of the tile for each pair.
@compute @workgroup_size(GROUP)
fn far(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let i = 2 * GROUP * group.x + lane;
    let a = min(i, job.count - 1);
    let b = min(i + GROUP, job.count - 1);
    let at_a = Wide(now[a].x, now[a].x_low);
    let at_b = Wide(now[b].x, now[b].x_low);
    let response_a = vec2f(bodies[a].gravity_response, bodies[a].electric);
    let response_b = vec2f(bodies[b].gravity_response, bodies[b].electric);
    var sum_a = vec3f();
    var sum_b = vec3f();
    for (var start = job.first; start < job.end; start += GROUP) {
        let j = members[min(start + lane, job.end - 1)];
        let real = f32(start + lane < job.end);
        tile[lane] = vec4f(now[j].x, real * bodies[j].mass);
        tile_low[lane] = vec4f(now[j].x_low, real * bodies[j].charge);
        workgroupBarrier();
        var part_a = vec3f();
        var part_b = vec3f();
        for (var k = 0u; k < GROUP; k += 2) {
            part_a += pair_force(tile[k], tile_low[k], at_a, response_a);
            part_b += pair_force(tile[k], tile_low[k], at_b, response_b);
            part_a += pair_force(tile[k + 1], tile_low[k + 1], at_a, response_a);
            part_b += pair_force(tile[k + 1], tile_low[k + 1], at_b, response_b);
        }
        sum_a += part_a;
        sum_b += part_b;
        workgroupBarrier();
    }
    if i < job.count { now[a].far += select(response_a.x, 1.0, COULOMB) * sum_a; }
    if i + GROUP < job.count { now[b].far += select(response_b.x, 1.0, COULOMB) * sum_b; }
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
