// Rotate-half: each element is mixed with its partner in the other half of its head.
struct Sizes { elements: u32, table: u32, head_dim: u32 }
@group(0) @binding(0) var<uniform> size: Sizes;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
@group(0) @binding(2) var<storage, read> x: array<f32>;
@group(0) @binding(3) var<storage, read> cosines: array<f32>;
@group(0) @binding(4) var<storage, read> sines: array<f32>;

@compute @workgroup_size(256)
fn main(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) lane: u32,
) {
    let i = (group.y * groups.x + group.x) * 256u + lane;
    if i >= size.elements {
        return;
    }
    let apart = size.head_dim / 2u;
    let is_low = i % size.head_dim < apart;
    let partner = x[select(i - apart, i + apart, is_low)];
    out[i] = x[i] * cosines[i % size.table] + select(partner, -partner, is_low) * sines[i % size.table];
}
