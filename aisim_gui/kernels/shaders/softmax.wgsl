// A workgroup for each row.
struct Sizes { rows: u32, cols: u32 }
@group(0) @binding(0) var<uniform> size: Sizes;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
@group(0) @binding(2) var<storage, read> x: array<f32>;

var<workgroup> partial: array<f32, 256>;

fn over_lanes(lane: u32, value: f32, takes_largest: bool) -> f32 {
    workgroupBarrier();
    partial[lane] = value;
    for (var step = 128u; step > 0u; step >>= 1u) {
        workgroupBarrier();
        if lane < step {
            let other = partial[lane + step];
            partial[lane] = select(partial[lane] + other, max(partial[lane], other), takes_largest);
        }
    }
    workgroupBarrier();
    return partial[0];
}

@compute @workgroup_size(256)
fn main(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    let row = group.y * groups.x + group.x;
    if row >= size.rows {
        return;
    }
    let first = row * size.cols;
    var largest = x[first];
    for (var i = lane; i < size.cols; i += 256u) {
        largest = max(largest, x[first + i]);
    }
    largest = over_lanes(lane, largest, true);
    var total = 0.0;
    for (var i = lane; i < size.cols; i += 256u) {
        total += exp(x[first + i] - largest);
    }
    total = over_lanes(lane, total, false);
    for (var i = lane; i < size.cols; i += 256u) {
        out[first + i] = exp(x[first + i] - largest) / total;
    }
}
