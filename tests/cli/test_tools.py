import json
import os
import shutil
import subprocess
import sys

import jsonschema
import pytest
import yaml

from aisim_gui.cli import main
from aisim_gui.spec.files.bundled import DATA_ROOT, bundled
from aisim_gui.spec.model_config import load_model
from aisim_gui.spec.models.model_file import model_document
from aisim_gui.spec.models.modes import with_modes
from aisim_gui.spec.schemas import SCHEMAS, schema_of
from aisim_gui.ui.system_libraries import install_advice


@pytest.mark.parametrize("kind", SCHEMAS)
def test_a_published_schema_is_current_and_accepts_what_is_bundled(kind):
    schema = json.loads((DATA_ROOT / f"resources/schemas/{kind}.json").read_text())
    assert schema == schema_of(kind), f"run: aisim schema {kind} > resources/schemas/{kind}.json"
    jsonschema.Draft7Validator.check_schema(schema)
    if kind == "model":  # the bundled models are configs, which expand to model files
        for name in bundled(kind):
            jsonschema.Draft7Validator(schema).validate(model_document(with_modes(load_model(name))))
        return
    for path in (
        bundled(kind).values() if kind != "operators" else [DATA_ROOT / "tests/promises/format_1/operators.yaml"]
    ):
        jsonschema.Draft7Validator(schema).validate(yaml.load(path.read_text(encoding="utf-8"), yaml.CSafeLoader))


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("topology", "nodes: {a: {kind: routr}}"),
        ("topology", "nodes: {a: {kind: hbm}}\nlinks: [{src: a, dst: a, bw: 1}]"),
        ("topology", "templates: {t: {nodes: {a: {slots: 1}}}}\nnodes: {}"),
        ("workload", "transactions: [{src: a, dst: b}]"),
        ("workload", "transactions: [{type: all_reduce, nbytes: 1, algorithm: rign}]"),
        ("operators", "operators: [{op: gemm, m: 1, n: 1}]"),
        ("model", "{hidden: 1, vocabulary: 1, blocks: {a: {type: ffn}}, layers: [{ffn: a}]}"),
        ("tour", "name: x\nsteps: [{say: x, do: [quit]}]"),
    ],
)
def test_a_schema_finds_mistakes(kind, text):
    assert not jsonschema.Draft7Validator(schema_of(kind)).is_valid(yaml.safe_load(text))


@pytest.mark.skipif(not shutil.which("bash"), reason="there is no bash")
@pytest.mark.parametrize(("words", "offered"), [("aisim sw", "sweep"), ("aisim verify --max-a", "--max-absolute")])
def test_bash_completes(capsys, words, offered):
    assert main(["completion", "bash"]) == 0
    asking = f"COMP_WORDS=({words}); COMP_CWORD={words.count(' ')}; _shtab_aisim; echo ${{COMPREPLY[@]}}"
    assert subprocess.run(
        ["bash"], input=capsys.readouterr().out + asking, capture_output=True, text=True
    ).stdout.split() == [offered]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux may lack a display")
@pytest.mark.parametrize(
    ("settings", "message"), [({}, "there is no display"), ({"QT_QPA_PLATFORM": "none-such"}, "cannot be opened")]
)
def test_without_a_display_it_says_what_to_do(settings, message):
    environment = {key: value for key, value in os.environ.items() if "DISPLAY" not in key and key != "QT_QPA_PLATFORM"}
    ran = subprocess.run(
        [sys.executable, "-m", "aisim_gui"], env=environment | settings, capture_output=True, text=True, timeout=120
    )
    assert ran.returncode == 1 and message in ran.stderr and "aisim render" in ran.stderr


@pytest.mark.parametrize(
    ("library", "package"),
    [
        ("libxcb-cursor.so.0", "libxcb-cursor0"),
        ("libEGL.so.1", "libegl1"),
        ("libxkbcommon-x11.so.0", "libxkbcommon-x11-0"),
    ],
)
def test_a_missing_library_names_its_package(library, package):
    assert install_advice(f"{library}: cannot open shared object file").endswith(f"apt install {package}`")
