// What every kernel shares. The structs and the constants in capitals come from Python.

struct Tally {
    listed: array<atomic<u32>, 2>, // bodies in this round's queue, and in the next one's
    collisions: atomic<u32>,
    hand_over: atomic<u32>,
    logged: atomic<u32>, // bounces
    survey: Survey,
}

@group(0) @binding(0) var<uniform> job: Job;
@group(0) @binding(1) var<storage, read> bodies: array<Body>;
@group(0) @binding(2) var<storage, read> members: array<u32>; // the sources, then the nucleons
@group(0) @binding(3) var<storage, read> table: array<vec4f>; // V, its integral, its slope
@group(0) @binding(4) var<storage, read> before: array<Motion>;
@group(0) @binding(5) var<storage, read_write> now: array<Motion>;
@group(0) @binding(6) var<storage, read_write> queues: array<atomic<u32>>; // two, stamps, a log
@group(0) @binding(7) var<storage, read_write> tally: Tally;

var<workgroup> tile: array<vec4f, GROUP>;
var<workgroup> tile_low: array<vec4f, GROUP>;

struct Wide { high: vec3f, low: vec3f }

// Hides a value from compilers whose fast arithmetic would cancel the rounding that we keep.
fn opaque(x: vec3f) -> vec3f {
    return bitcast<vec3f>(bitcast<vec3u>(x) ^ vec3u(job.zero));
}

fn wide_sum(high: vec3f, low: vec3f, change: vec3f) -> Wide {
    let small = opaque(low + change);
    let sum = opaque(high + small);
    return Wide(sum, small - opaque(sum - high));
}

// Exactly 0 from a body to itself, in whichever order a compiler takes the last two terms.
fn difference(a: vec3f, a_low: vec3f, b: vec3f, b_low: vec3f) -> vec3f {
    return opaque(a - b) + (a_low - b_low);
}

fn kick(i: u32, change: vec3f) {
    let v = wide_sum(now[i].v, now[i].v_low, change);
    now[i].v = v.high;
    now[i].v_low = v.low;
}

// The acceleration that body i flies with through the step.
fn held(i: u32) -> vec3f {
    return job.far_gain * before[i].far + job.near_gain * before[i].near + bodies[i].steady;
}

fn latest(i: u32) -> vec3f {
    return job.far_gain * now[i].far + job.near_gain * now[i].near + bodies[i].steady;
}

fn catch_up(i: u32, time: f32) {
    let t = time - now[i].since;
    let a = held(i);
    let x = wide_sum(now[i].x, now[i].x_low, t * now[i].v);
    let bent = wide_sum(x.high, x.low, t * (now[i].v_low + t / 2 * a));
    now[i].x = bent.high;
    now[i].x_low = bent.low;
    now[i].since = time;
    kick(i, t * a);
}

// What the change in its acceleration over the step adds to its velocity, up to `time`.
fn gather_kick(i: u32, time: f32) {
    now[i].closing += (time - now[i].gathered) / 2 * (latest(i) - held(i));
    now[i].gathered = time;
}
