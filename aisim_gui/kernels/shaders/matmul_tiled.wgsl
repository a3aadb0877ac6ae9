// Tiles of 16 by 16, which a workgroup loads once and shares.
struct Sizes { m: u32, n: u32, k: u32 }
@group(0) @binding(0) var<uniform> size: Sizes;
@group(0) @binding(1) var<storage, read_write> out: array<f32>;
@group(0) @binding(2) var<storage, read> a: array<f32>;
@group(0) @binding(3) var<storage, read> b: array<f32>;

var<workgroup> tile_a: array<array<f32, 16>, 16>;
var<workgroup> tile_b: array<array<f32, 16>, 16>;

@compute @workgroup_size(16, 16)
fn main(@builtin(global_invocation_id) id: vec3<u32>, @builtin(local_invocation_id) local: vec3<u32>) {
    let row = min(id.y, size.m - 1u);
    let column = min(id.x, size.n - 1u);
    var total = 0.0;
    for (var first = 0u; first < size.k; first += 16u) {
        let along = vec2(first) + local.xy;
        let within = min(along, vec2(size.k - 1u));
        tile_a[local.y][local.x] = select(0.0, a[row * size.k + within.x], along.x < size.k);
        tile_b[local.y][local.x] = select(0.0, b[within.y * size.n + column], along.y < size.k);
        workgroupBarrier();
        var of_tile = 0.0;
        for (var i = 0u; i < 16u; i++) {
            of_tile += tile_a[local.y][i] * tile_b[i][local.x];
        }
        total += of_tile;
        workgroupBarrier();
    }
    if id.y < size.m && id.x < size.n {
        out[id.y * size.n + id.x] = total;
    }
}
