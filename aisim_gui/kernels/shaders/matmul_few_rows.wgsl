// A few rows would leave a tile mostly empty. Each invocation reads its column once for four of them.
struct Sizes { m: u32, n: u32, k: u32 }
@group(0) @binding(0) var<uniform> size: Sizes;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
@group(0) @binding(2) var<storage, read> a: array<f32>;
@group(0) @binding(3) var<storage, read> b: array<f32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    if id.x >= size.n {
        return;
    }
    let rows = vec4(id.y * 4u) + vec4(0u, 1u, 2u, 3u);
    let starts = min(rows, vec4(size.m - 1u)) * size.k;
    var totals = vec4(0.0);
    for (var i = 0u; i < size.k; i++) {
        totals += vec4(a[starts.x + i], a[starts.y + i], a[starts.z + i], a[starts.w + i]) * b[i * size.n + id.x];
    }
    for (var lane = 0u; lane < 4u; lane++) {
        if rows[lane] < size.m {
            out[rows[lane] * size.n + id.x] = totals[lane];
        }
    }
}
