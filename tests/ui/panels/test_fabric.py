"""The Fabric panel."""


def test_a_matrix_cell_previews_its_route_and_latency_colours_the_chip(five):
    panel = five.open_panel("fabric")
    five.click_in(panel.heat.viewport(), panel.heat.position_of(0, 1))
    assert five.window.route_preview.preview.headline.startswith("Formula") and five.window.route_preview.source == 1
    five.select("dma0")
    five.command("latency-from-here")
    assert five.window.canvas.item.tint.value_ns[:5].tolist() == [2, 9, 5, 30, 8]
