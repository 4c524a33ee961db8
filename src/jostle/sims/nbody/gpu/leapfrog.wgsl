// The parts of a step around its forces and collisions. See verlet.py and surroundings.py.

fn speed_up(i: u32, change: vec3f) {
    now[i].dissipated -= bodies[i].inertia * dot(change, now[i].v + change / 2);
    kick(i, change);
}

// Half a step of Boris's rotation and of drag, each as a small change to the velocity.
fn turn_and_slow(i: u32) {
    let v = now[i].v;
    let w = job.h / 2 * bodies[i].gyration;
    let axis = w / (1 + sqrt(1 + dot(w, w)));
    kick(i, 2 / (1 + dot(axis, axis)) * cross(v + cross(v, axis), axis));
    let s = bodies[i].friction * job.h / 2;
    var share = select(1 - exp(-s), s * (1 - s / 2 * (1 - s / 3)), s < 0.02);
    if job.quadratic != 0 { share = s * length(v) / (1 + s * length(v)); }
    speed_up(i, -share * now[i].v);
}

@compute @workgroup_size(GROUP)
fn open(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i >= job.count { return; }
    now[i].x = before[i].x;
    now[i].x_low = before[i].x_low;
    now[i].v = before[i].v;
    now[i].v_low = before[i].v_low;
    turn_and_slow(i);
    speed_up(i, job.h / 2 * job.opening_phase * bodies[i].drive);
    if CONTACTS { enlist_all(i); }
}

@compute @workgroup_size(GROUP)
fn land(@builtin(global_invocation_id) id: vec3u) {
    if id.x < job.count { catch_up(id.x, job.h); }
}

@compute @workgroup_size(GROUP)
fn close(@builtin(global_invocation_id) id: vec3u) {
    let i = id.x;
    if i >= job.count { return; }
    gather_kick(i, job.h);
    kick(i, now[i].closing + job.h * job.near_gain * now[i].jump_correction);
    speed_up(i, job.h / 2 * job.closing_phase * bodies[i].drive);
    turn_and_slow(i);
}

// Over the workgroup: the sum of `added` in the first result, and the largest in the second.
fn reduce(lane: u32, added: vec4f, largest: vec4f) -> array<vec4f, 2> {
    workgroupBarrier();
    tile[lane] = added;
    tile_low[lane] = largest;
    for (var half = GROUP / 2; half > 0; half /= 2) {
        workgroupBarrier();
        if lane < half {
            tile[lane] += tile[lane + half];
            tile_low[lane] = max(tile_low[lane], tile_low[lane + half]);
        }
    }
    workgroupBarrier();
    return array(tile[0], tile_low[0]);
}

fn broken(x: vec3f) -> bool {
    // By its bits, since a compiler may assume that there is no NaN.
    return any((bitcast<vec3u>(x) & vec3u(0x7fffffffu)) > vec3u(bitcast<u32>(1e18f)));
}

fn velocity_from_first(i: u32) -> vec3f {
    return difference(now[i].v, now[i].v_low, now[0].v, now[0].v_low);
}

// One workgroup finds the diagnostics by which the step is judged. See StepDiagnostics in pace.py.
@compute @workgroup_size(GROUP)
fn survey(@builtin(local_invocation_index) lane: u32) {
    let n = f32(job.count);
    var added = vec4f();
    var largest = vec4f();
    for (var i = lane; i < job.count; i += GROUP) {
        added += vec4f(velocity_from_first(i) / n, now[i].dissipated);
        var crossing = vec3f(job.wall_size, length(now[i].v), length(latest(i)));
        if job.walls == 0 {
            let apart = length(difference(now[i].x, now[i].x_low, now[0].x, now[0].x_low));
            crossing = vec3f(apart, length(velocity_from_first(i)), length(latest(i) - latest(0)));
        }
        largest = max(largest, vec4f(crossing, f32(broken(now[i].x) || broken(now[i].v))));
    }
    let first = reduce(lane, added, largest);
    let drift = select(first[0].xyz, -now[0].v, job.anchored != 0);

    added = vec4f();
    largest = vec4f();
    for (var i = lane; i < job.count; i += GROUP) {
        let speed = length(velocity_from_first(i) - drift);
        let strength = length(job.far_gain * now[i].far);
        added.x += (speed + job.h * strength) / n;
        var slowing = bodies[i].friction;
        if job.quadratic != 0 {
            let push = length(latest(i)) + length(bodies[i].drive);
            slowing = 2 * slowing * length(now[i].v) + sqrt(slowing * push);
        }
        let external_rate = max(slowing, length(bodies[i].gyration));
        largest = max(largest, vec4f(strength, speed, external_rate, job.near_gain * now[i].stiffness));
    }
    let second = reduce(lane, added, largest);

    largest = vec4f();
    for (var i = lane; i < job.count; i += GROUP) {
        let jerk = length(job.far_gain * (now[i].far - before[i].far));
        let own = length(velocity_from_first(i) - drift) + job.h * length(job.far_gain * now[i].far);
        if jerk > 0 { largest = max(largest, vec4f(job.h * jerk / max(own, second[0].x), jerk, 0, 0)); }
    }
    let third = reduce(lane, vec4f(), largest)[1];
    if lane == 0 {
        tally.survey = Survey(
            third.x, third.y, second[1].x, second[1].y, second[1].z, second[1].w,
            first[1].x, first[1].y, first[1].z, first[0].w, first[1].w, 0,
        );
    }
}
