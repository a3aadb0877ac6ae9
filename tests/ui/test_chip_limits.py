"""Interleaved memories, controllers and priorities in the window."""

from aisim_gui.design.editable_parameters import scopes_at
from aisim_gui.viewmodel.sweep_choices import chip_choices, workload_choices

CHIP = """\
nodes:
  pe: {kind: pe_dma, outstanding_bytes: 8 KiB}
  noc: {kind: router}
  hbm: {kind: hbm, count: 2, bw_gbs: 10}
links:
  - {src: noc, dst: [pe, hbm*]}
memories:
  dram: {among: hbm*, stripe_bytes: 1000}
controllers:
  bank: {among: hbm*}
"""


def test_a_memory_is_injected_into_inspected_edited_and_offered_to_sweeps(open_window, tmp_path):
    (tmp_path / "chip.yaml").write_text(CHIP)
    user = open_window(tmp_path / "chip.yaml")
    table, document = user.open_panel("workload").view, user.session.document
    assert table.isColumnHidden(7)
    user.fill(src="pe", dst="dram", nbytes="2000", priority="2")
    user.command("inject")
    user.settle()
    (name,) = document.revision.workload.entries.ids()
    assert user.times(name) == (200, 100)  # two stripes at once, through one controller
    assert not table.isColumnHidden(7) and table.model().index(0, 7).data() == "2"

    user.select("hbm1")
    user.settle()
    assert all(text in user.inspected() for text in ("dram", "stripes on 2 nodes", "bank", "for 2 ports"))
    chip = user.session.runs.chip
    (target,) = scopes_at(chip, chip.fabric.place_of["hbm1"], "stripe_bytes").values()
    document.set(f"{target}=2000")
    user.settle()
    assert user.times(name) == (200, 200)
    assert document.revision.design.text == CHIP.replace("1000", "2000")

    choices = chip_choices(chip) + workload_choices(document.revision.workload.entries)
    assert {"dram:stripe_bytes", "pe:outstanding_bytes", f"workload:{name}:priority"} <= {
        each.parameter for each in choices
    }
