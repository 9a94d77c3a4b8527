"""OpenAPI and Swagger descriptions: a section for each operation, with the fields that it takes and gives."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

import yaml

from rag.errors import DocentError, EmptiedError
from rag.ingest.formats.comments import without_comments
from rag.ingest.formats.types import Converted, Sibling
from rag.text import decode
from rag.text.markdown import fence_after

NOT_OPENAPI = "not a format that Docent reads: JSON and YAML are read only if they are OpenAPI"

_VERSION = re.compile(r"""(?:^|")(?:openapi|swagger)["']?\s*+:\s*+["']?[23]\.\d""", re.M)
_OTHER_FILE = re.compile(r"""\$ref["']?\s*+:\s*+["']?([^\s"'#:,}]++)(?!:)""")
_METHODS = ("get", "post", "put", "patch", "delete", "head", "options", "trace", "query")
_LIMITS: tuple[str, ...] = (
    "const",
    "default",
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
)
_LIMITS += ("minLength", "maxLength", "minItems", "maxItems", "pattern", "example")
_MOST_FILES = 2000
_MOST_FIELDS = 100  # of one body
_DEEPEST = 3  # objects within objects


def files_of(path: str, data: bytes, sibling: Sibling) -> dict[str, str]:
    """The description and each file that it refers to, by path. Raises EmptiedError for other JSON and YAML."""
    if not re.search(rb"openapi|swagger", data.replace(b"\0", b"")) or not _VERSION.search(text := decode(data)):
        raise EmptiedError(NOT_OPENAPI)
    files, wanted, seen = {path: text}, [path], {path}
    for name in wanted:
        for other in (_beside(name, each) for each in _OTHER_FILE.findall(files[name])):
            if other not in seen and len(seen) < _MOST_FILES:
                seen.add(other)
                if (content := sibling(other)) is not None:
                    files[other] = decode(content)
                    wanted.append(other)
    return files


def read(data: bytes, *, path: str, files: Mapping[str, str]) -> Converted:
    api = _Api({name: _parsed(name, text) for name, text in files.items()})
    root = api.files[path]
    if not isinstance(root, dict) or not root.keys() & {"openapi", "swagger"}:
        raise EmptiedError(NOT_OPENAPI)
    title = _line(api.map(root.get("info")).get("title"))
    text = "\n\n".join(filter(None, api.blocks(root, title)))
    return Converted(without_comments(text), title or None, unread=tuple(api.missing))


def _beside(path: str, other: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(path), unquote(other))) if other else path


class _Loader(getattr(yaml, "CBaseLoader", yaml.BaseLoader)):  # type: ignore[misc]
    """Keeps values as written, so that `no` and 1.10 stay so, but follows merge keys."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        yaml.constructor.SafeConstructor().flatten_mapping(node)
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile("<<$"), ["<"])


def _parsed(path: str, text: str) -> Any:
    """With each $ref made whole: the file's path, # and the pointer."""
    try:
        root = json.loads(text) if path.lower().endswith(".json") else yaml.load(text, _Loader)
    except (ValueError, yaml.YAMLError) as error:
        raise DocentError(f"{path} is not valid: {_line(error)}") from error
    nodes, seen = [root], set()
    while nodes:
        if isinstance(node := nodes.pop(), dict | list) and id(node) not in seen:
            seen.add(id(node))
            if isinstance(node, dict) and isinstance(node.get("$ref"), str):
                file, _, pointer = node["$ref"].partition("#")
                node["$ref"] = f"{file if '://' in file else _beside(path, file)}#{pointer}"
            nodes += node.values() if isinstance(node, dict) else node
    return root


def _line(value: object) -> str:
    text = json.dumps(value) if isinstance(value, bool) else str(value if value is not None else "")
    return " ".join(text.split())


def _is_on(node: dict[str, Any], key: str) -> bool:
    return _line(node.get(key)).lower() == "true"


def _list(node: Any) -> list[Any]:
    return node if isinstance(node, list) else []


def _requirement(scheme: tuple[str, Any]) -> str:
    scopes = ", ".join(f"`{_line(each)}`" for each in _list(scheme[1]))
    return f"`{scheme[0]}` with {scopes}" if scopes else f"`{scheme[0]}`"


def _prose(text: object) -> str:
    """Its headings become subheadings, so that they do not end the section."""
    lines, fence = [], ""
    for line in str(text or "").strip().split("\n"):
        lines.append(line if fence else re.sub(r"^#{1,2}(?= )", "###", line))
        fence = fence_after(line, fence)
    return "\n".join([*lines, fence]).strip()


class _Api:
    def __init__(self, files: dict[str, Any]) -> None:
        self.files = files
        self.missing: dict[str, None] = {}

    def map(self, node: Any) -> dict[str, Any]:
        """The node with its references followed. Empty if it is no mapping, or is marked as internal."""
        seen = set()
        while isinstance(node, dict) and isinstance(reference := node.get("$ref"), str) and reference not in seen:
            seen.add(reference)
            node = self._target(reference) | {key: value for key, value in node.items() if key != "$ref"}
        return node if isinstance(node, dict) and not _is_on(node, "x-internal") else {}

    def _target(self, reference: str) -> dict[str, Any]:
        file, _, pointer = reference.partition("#")
        with suppress(LookupError, TypeError, ValueError):
            node = self.files[file]
            for step in unquote(pointer).split("/")[1:]:
                node = node[int(step) if isinstance(node, list) else step.replace("~1", "/").replace("~0", "~")]
            return dict(node)
        self.missing[f"the reference to {reference.rstrip('#')} was not found"] = None
        return {}

    def blocks(self, root: dict[str, Any], title: str) -> Iterator[str]:
        yield from (f"# {title}" if title else "", _prose(self.map(root.get("info")).get("description")))
        host = {"url": f"{root['host']}{root.get('basePath', '')}"} if root.get("host") else {}
        for server in (each for each in map(self.map, [*_list(root.get("servers")), host]) if each.get("url")):
            line = f"Base URL: `{_line(server['url'])}` {_line(server.get('description'))}".strip()
            yield "\n".join([line, *self._named(server.get("variables"))])
        schemes = self.map(self.map(root.get("components")).get("securitySchemes") or root.get("securityDefinitions"))
        yield "## Authentication" if schemes else ""
        for name, scheme in ((name, self.map(each)) for name, each in schemes.items()):
            facts = ", ".join(_line(scheme[key]) for key in ("type", "scheme", "in", "name") if key in scheme)
            yield f"`{name}` ({facts}). {_prose(scheme.get('description'))}" if scheme else ""
            for flow in map(self.map, [scheme, *self.map(scheme.get("flows")).values()]):
                lines = [f"- {key}: `{_line(value)}`" for key, value in flow.items() if key.endswith("Url")]
                lines += [f"- Scope `{key}`: {_line(value)}" for key, value in self.map(flow.get("scopes")).items()]
                yield "\n".join(lines)
        for tag in map(self.map, _list(root.get("tags"))):
            yield f"## {_line(tag.get('name'))}\n\n{_prose(tag['description'])}" if tag.get("description") else ""
        for route, item in (self.map(root.get("paths")) | self.map(root.get("webhooks"))).items():
            shared = self.map(item)
            for method in (each for each in shared if each in _METHODS):
                if operation := self.map(shared[method]):
                    yield from self._operation(f"{method.upper()} {_line(route)}", operation, shared)

    def _operation(self, call: str, operation: dict[str, Any], shared: dict[str, Any]) -> Iterator[str]:
        summary = _line(operation.get("summary") or shared.get("summary"))
        yield f"## {summary.rstrip('.')} ({call})" if summary else f"## {call}"
        yield "**Deprecated.**" if _is_on(operation, "deprecated") else ""
        yield f"`{call}`: {summary}" if summary else f"`{call}`"
        yield _prose(operation.get("description") or shared.get("description"))
        ways = [" and ".join(map(_requirement, self.map(each).items())) for each in _list(operation.get("security"))]
        if "security" in operation:
            yield f"Authentication: {' or '.join(way or 'none' for way in ways) or 'none'}"
        given = map(self.map, [*_list(shared.get("parameters")), *_list(operation.get("parameters"))])
        lines = []
        for (name, place), parameter in {(_line(p.get("name")), _line(p.get("in"))): p for p in given if p}.items():
            schema = self.map(parameter.get("schema"))
            lines.append(self._field(name, schema | parameter, _is_on(parameter, "required"), f"in {place}"))
            lines += self._fields(schema)
        yield "Parameters:\n" + "\n".join(lines) if lines else ""
        if body := self.map(operation.get("requestBody")):
            yield "\n".join([f"Request body: {_line(body.get('description'))}".strip(), *self._body(body)])
        for status, each in self.map(operation.get("responses")).items():
            if response := self.map(each):
                lines = [*self._named(response.get("headers"), "in header"), *self._body(response)]
                yield "\n".join([f"Response {status}: {_line(response.get('description'))}", *lines])

    def _named(self, fields: Any, place: str = "") -> list[str]:
        """A line for each of a server's variables, or of a response's headers."""
        found = {name: field for name, each in self.map(fields).items() if (field := self.map(each))}
        return [self._field(name, self.map(each.get("schema")) | each, False, place) for name, each in found.items()]

    def _body(self, body: dict[str, Any]) -> list[str]:
        return self._fields(self.map(next(iter(self.map(body.get("content")).values()), body)).get("schema"))

    def _fields(self, schema: Any) -> list[str]:
        """The outermost first, so that the limit cuts off the deepest."""
        lines: dict[str, str] = {}
        queue, seen = [("", schema)], set()
        for prefix, node in queue:
            if id(node) in seen or not (found := self.map(node)):
                continue
            seen.add(id(node))
            parts = [
                found.get("items"),
                *(each for key in ("allOf", "oneOf", "anyOf") for each in _list(found.get(key))),
            ]
            queue += [(prefix, part) for part in parts]
            properties = found.get("properties")
            for name, inner in properties.items() if isinstance(properties, dict) else ():
                if len(lines) >= _MOST_FIELDS:
                    self.missing[f"only the first {_MOST_FIELDS} fields of a body are read"] = None
                    return list(lines.values())
                if field := self.map(inner):
                    lines.setdefault(
                        prefix + name, self._field(prefix + name, field, name in _list(found.get("required")))
                    )
                    queue += [(f"{prefix}{name}.", inner)] if prefix.count(".") < _DEEPEST - 1 else []
        return list(lines.values())

    def _field(self, name: str, schema: dict[str, Any], is_required: bool, place: str = "") -> str:
        kinds = " or ".join(map(_line, _list(schema.get("type")))) or _line(schema.get("type"))
        facts = [kinds, _line(schema.get("format")), place, "required" if is_required else ""]
        facts += ["deprecated"] if _is_on(schema, "deprecated") else []
        facts += [f"{key} {_line(schema[key])}" for key in _LIMITS if isinstance(schema.get(key), str | int | float)]
        if choices := _list(schema.get("enum")) or _list(self.map(schema.get("items")).get("enum")):
            facts.append("one of " + ", ".join(f"`{_line(each)}`" for each in choices))
        details = f" ({'; '.join(filter(None, facts))})" if any(facts) else ""
        return f"- `{name}`{details}: {_line(schema.get('description'))}".removesuffix(": ")
