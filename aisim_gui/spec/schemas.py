"""JSON Schemas of aisim's files, for editors. They check keys and types; `aisim check` also checks units and ids."""

from collections.abc import Callable
from typing import Any

from pydantic import BaseModel

from aisim_gui.spec.mapping import Kernel
from aisim_gui.spec.models.blocks import BLOCKS
from aisim_gui.spec.models.model_file import LayerEntry, ModelFile
from aisim_gui.spec.operators import OPERATORS
from aisim_gui.spec.topology.hierarchy import InstanceEntry, NodeEntry
from aisim_gui.spec.topology.link_patterns import LinkEntry
from aisim_gui.spec.topology.memories import GROUP_SECTIONS
from aisim_gui.spec.topology.reader import TopologyHeader
from aisim_gui.spec.topology.topology import HeadRule, Physics
from aisim_gui.spec.tour import Tour
from aisim_gui.spec.workload.generators import Generator
from aisim_gui.spec.workload.requests import REQUEST_TYPES, CustomOperator, WorkloadHeader

Schema = dict[str, Any]

_SCALAR = ["string", "number", "boolean", "null"]


def schema_of(kind: str) -> Schema:
    return {"$schema": "http://json-schema.org/draft-07/schema#", "title": f"aisim {kind}", **SCHEMAS[kind]()}


def _topology() -> Schema:
    body: Schema = {
        "params": {"type": ["object", "null"]},
        "nodes": {"type": "object", "additionalProperties": {"$ref": "#/definitions/node"}},
        "links": _list_of({"$ref": "#/definitions/link"}),
    }
    templates = {"type": "object", "additionalProperties": {"properties": body, "additionalProperties": False}}
    node = {"if": {"required": ["template"]}, "then": _model_schema(InstanceEntry), "else": _model_schema(NodeEntry)}
    parts: Schema = {
        "system": _model_schema(Physics),
        "templates": templates,
        "head_latency": _list_of(_model_schema(HeadRule)),
        **{
            key: {"type": ["object", "null"], "additionalProperties": _model_schema(model)}
            for key, model in GROUP_SECTIONS.items()
        },
    }
    return _model_schema(TopologyHeader, **body, **parts) | {
        "definitions": {"node": node, "link": _model_schema(LinkEntry)}
    }


def _workload() -> Schema:
    operator = {"anyOf": [_model_schema(each) for each in (*OPERATORS.values(), Kernel, CustomOperator)]}
    by_type = [
        {
            "if": {"properties": {"type": {"const": name}}, "required": ["type"] * (name != "dma")},
            "then": _model_schema(request, **({"operator": operator} if name == "kernel_launch" else {})),
        }
        for name, request in REQUEST_TYPES.items()
    ]
    plain = {"properties": {"type": {"enum": list(REQUEST_TYPES)}}, "allOf": by_type}
    return _model_schema(
        WorkloadHeader,
        transactions=_list_of({"if": {"required": ["generate"]}, "then": _model_schema(Generator), "else": plain}),
    )


def _operators() -> Schema:
    scalar = {"type": _SCALAR}
    entries = [
        {"if": {"properties": {"op": {"const": name}}}, "then": _model_schema(operator, name=scalar, count=scalar)}
        for name, operator in OPERATORS.items()
    ]
    entry = {"required": ["op"], "properties": {"op": {"enum": list(OPERATORS)}}, "allOf": entries}
    properties = {"format": scalar, "name": scalar, "description": scalar, "operators": _list_of(entry)}
    return {"type": "object", "required": ["operators"], "properties": properties, "additionalProperties": False}


def _model() -> Schema:
    by_type = [
        {"if": {"properties": {"type": {"const": name}}}, "then": _model_schema(block)}
        for name, block in BLOCKS.items()
    ]
    block = {"required": ["type"], "properties": {"type": {"enum": list(BLOCKS)}}, "allOf": by_type}
    layers = _list_of({"$ref": "#/definitions/layer"})
    whole = _model_schema(ModelFile, blocks={"type": "object", "additionalProperties": block}, layers=layers)
    return whole | {"definitions": {"layer": _model_schema(LayerEntry, layers=layers)}}


SCHEMAS: dict[str, Callable[[], Schema]] = {
    "topology": _topology,
    "workload": _workload,
    "operators": _operators,
    "model": _model,
    "tour": lambda: _model_schema(Tour),
}


def _list_of(item: Schema) -> Schema:
    return {"type": ["array", "null"], "items": item}


def _model_schema(model: type[BaseModel], **properties: Schema) -> Schema:
    whole = model.model_json_schema()
    schema = _loosen(whole, whole.get("$defs", {}))
    return schema | {"properties": schema["properties"] | properties}


def _loosen(schema: Schema, definitions: Schema) -> Schema:
    """Loosen a model's schema to accept what a file may contain.

    A file may have text with a unit for a number, a number for a name, and a single name for a list of names.
    """
    if "$ref" in schema:
        return _loosen(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if options := [each for each in schema.get("anyOf", ()) if each != {"type": "null"}]:
        return _loosen(options[0], definitions) if len(options) == 1 else {}
    if "properties" in schema:
        inner = {key: _loosen(each, definitions) for key, each in schema["properties"].items()}
        return {"properties": inner, "required": schema.get("required", []), "additionalProperties": False}
    if values := [schema["const"]] if "const" in schema else schema.get("enum"):
        return {"anyOf": [{"enum": values}, {"type": "string", "pattern": r"^\$"}]}
    if schema.get("type") == "array":
        return {"type": ["array", *_SCALAR], "items": _loosen(schema.get("items", {}), definitions)}
    return {"type": _SCALAR} if schema.get("type") in (*_SCALAR, "integer") else {}
