"""Loading a model, from a model file or a Hugging Face config.json."""

from pathlib import Path

from aisim_gui.spec.core.errors import InputError
from aisim_gui.spec.core.record import Record
from aisim_gui.spec.files.bundled import bundled, locate
from aisim_gui.spec.files.documents import read_document
from aisim_gui.spec.models.hub_config import read_hub_config
from aisim_gui.spec.models.model import ModelConfig
from aisim_gui.spec.models.model_file import is_model_file, read_model_file
from aisim_gui.spec.quant_config import config_file

__all__ = ["ModelConfig", "load_model", "read_model_config"]


def load_model(path_or_name: str | Path) -> ModelConfig:
    """Read a model, given its file, the folder that holds its config.json, or a bundled model's name."""
    try:
        path = locate(path_or_name, "model")
    except InputError:
        if (named := _bundled_by_hub_name().get(str(path_or_name).lower())) is None:
            raise
        path = named
    return read_model_config(read_document(config_file(path)))


def read_model_config(document: Record) -> ModelConfig:
    """Build a model from either kind of file. Raises InputError if it is incomplete or cannot be priced."""
    return read_model_file(document) if is_model_file(document) else read_hub_config(document)


def _bundled_by_hub_name() -> dict[str, Path]:
    """Map Hugging Face repository names to the bundled models.

    Repositories get renamed, so a model has two names: the name in its config, and OWNER/ plus its bundled name.
    """
    named = {}
    for name, path in bundled("model").items():
        hub_name = str(read_document(path).get("_name_or_path")).lower()
        named[hub_name] = named[f"{hub_name.partition('/')[0]}/{name.lower()}"] = path
    return named
