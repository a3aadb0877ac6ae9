// One row: too few outputs to fill a GPU, so four invocations share each column's k.
struct Sizes { m: u32, n: u32, k: u32 }
@group(0) @binding(0) var<uniform> size: Sizes;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
@group(0) @binding(2) var<storage, read> a: array<f32>;
@group(0) @binding(3) var<storage, read> b: array<f32>;

var<workgroup> partial: array<array<f32, 64>, 4>;

@compute @workgroup_size(64, 4)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_id) local: vec3<u32>) {
    let column = min(id.x, size.n - 1u);
    var total = 0.0;
    for (var i = local.y; i < size.k; i += 4u) {
        total += a[i] * b[i * size.n + column];
    }
    partial[local.y][local.x] = total;
    workgroupBarrier();
    if local.y == 0u && id.x < size.n {
        out[id.x] = (partial[0][local.x] + partial[1][local.x]) + (partial[2][local.x] + partial[3][local.x]);
    }
}
