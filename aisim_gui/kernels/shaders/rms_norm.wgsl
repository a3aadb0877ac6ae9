// A workgroup for each row.
struct Sizes { rows: u32, cols: u32 }
@group(0) @binding(0) var<uniform> size: Sizes;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
@group(0) @binding(2) var<storage, read> x: array<f32>;

var<workgroup> partial: array<f32, 256>;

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
    var squares = 0.0;
    for (var i = lane; i < size.cols; i += 256u) {
        squares += x[first + i] * x[first + i];
    }
    partial[lane] = squares;
    for (var step = 128u; step > 0u; step >>= 1u) {
        workgroupBarrier();
        if lane < step {
            partial[lane] += partial[lane + step];
        }
    }
    workgroupBarrier();
    let scale = inverseSqrt(partial[0] / f32(size.cols) + 1e-5);
    for (var i = lane; i < size.cols; i += 256u) {
        out[first + i] = x[first + i] * scale;
    }
}
