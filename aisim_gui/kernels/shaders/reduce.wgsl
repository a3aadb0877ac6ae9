// Each workgroup reduces 4,096 elements to one. The operation is 0 for sum, 1 for max and 2 for min.
struct Sizes { elements: u32, operation: u32 }
@group(0) @binding(0) var<uniform> size: Sizes;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
@group(0) @binding(2) var<storage, read> x: array<f32>;

var<workgroup> partial: array<f32, 256>;

// WGSL's max and min may drop a NaN, and the CPU's do not.
fn is_nan(value: f32) -> bool {
    return (bitcast<u32>(value) & 0x7fffffffu) > 0x7f800000u;
}

fn combined(left: f32, right: f32) -> f32 {
    if size.operation == 0u || is_nan(left) || is_nan(right) {
        return left + right;
    }
    return select(min(left, right), max(left, right), size.operation == 1u);
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) lane: u32) {
    let first = group.x * 4096u;
    var value = select(x[first], 0.0, size.operation == 0u);
    for (var i = first + lane; i < min(first + 4096u, size.elements); i += 256u) {
        value = combined(value, x[i]);
    }
    partial[lane] = value;
    for (var step = 128u; step > 0u; step >>= 1u) {
        workgroupBarrier();
        if lane < step {
            partial[lane] = combined(partial[lane], partial[lane + step]);
        }
    }
    if lane == 0u {
        out[group.x] = partial[0];
    }
}
