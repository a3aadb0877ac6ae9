"""Writing system files, and the record of the system that a folder's tables were measured on."""

from pathlib import Path

from aisim_gui.spec.files.documents import dump_yaml, parse_document
from aisim_gui.spec.files.text import decode_text, encode_like
from aisim_gui.spec.system import SECTIONS, System
from aisim_gui.spec.table_origin import MEASURED_ON


def measured_on_content(system: System) -> bytes:
    """Return the content of a `measured_on.yaml`, which records that a folder's tables were measured on `system`."""
    sections = {
        name: getattr(system, name).model_dump(include=set(SECTIONS[name].model_fields), exclude_none=True)
        for name in ("gpu", "node")
    }
    heading = "# The system that these tables were measured on. For other figures, aisim scales their times.\n"
    return (heading + dump_yaml({"data_dir": ".", **sections})).encode()


def measured_on_to_write(saved: System, edited: System) -> tuple[Path, bytes] | None:
    """Return the path and content of the `measured_on.yaml` to write before `edited` replaces `saved` on disk.

    Return None unless the save would destroy the only record of the values that the tables were measured at.
    """
    is_origin = bool(saved.origins) and saved.measured_on.path.resolve() == saved.path.resolve()
    would_be_lost = saved.rates != edited.rates or bool(edited.inherited)
    return (saved.data_dir / MEASURED_ON, measured_on_content(saved)) if is_origin and would_be_lost else None


def with_data_dir(content: bytes, path: Path, data_dir: str) -> bytes:
    """Return the content of the system file at `path`, with its `data_dir` changed."""
    from aisim_gui.spec.files.yaml_edits import NotInPlaceError, YamlText
    from aisim_gui.spec.workload.entry_data import plain_values

    try:
        text = decode_text(content, str(path)).replace("\r\n", "\n")
        return encode_like(YamlText(text).with_value(["data_dir"], data_dir), content)
    except NotInPlaceError:
        return dump_yaml(plain_values(parse_document(content, str(path)) | {"data_dir": data_dir})).encode()
