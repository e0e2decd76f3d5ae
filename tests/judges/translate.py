"""From a Pulumi AWS resource to Terraform JSON, by the provider's schema. It never drops what it cannot place."""

import re

# Only the types whose Terraform name does not follow from their token.
_RENAMED = {"aws:autoscaling/tag:Tag": "aws_autoscaling_group_tag"}


class Untranslatable(Exception):
    pass


class Translator:
    def __init__(self, schema):
        self._schemas = schema["resources"]
        self._types = {_squashed(name): name for name in self._schemas}

    def type_of(self, token):
        module, name = re.fullmatch(r"aws:(\w+)/\w+:(\w+)", token).groups()
        # Most of EC2 has no service in its Terraform name.
        for candidate in (_RENAMED.get(token, ""), f"aws{module}{name}", f"aws{name}"):
            if found := self._types.get(_squashed(candidate)):
                return found
        raise Untranslatable(f"{token} has no Terraform type by that name: add it to _RENAMED")

    def resource(self, resource, references=None):
        """Its type and body. `references` maps a value to the Terraform expression that takes its place."""
        type_, inputs = self.type_of(resource["type"]), resource["inputs"]
        fields = self._schemas[type_]
        if fields.get("name", {}).get("required") and "name" not in inputs:
            inputs = inputs | {"name": f"{resource['name']}-0a1b2c3"}  # as Pulumi names it
        return type_, _block(inputs, fields, type_, references or {})


def _squashed(name):
    return name.replace("_", "").lower()


def _field_for(key, fields, path):
    names = {_squashed(name): name for name in fields}
    wanted = key.lower()
    # Pulumi puts the name of a list into the plural.
    for candidate in (wanted, wanted.removesuffix("s"), wanted.removesuffix("es"), re.sub("ies$", "y", wanted)):
        if candidate in names:
            return names[candidate]
    raise Untranslatable(f"{path} has nothing that matches {key}")


def _block(inputs, fields, path, references):
    if not isinstance(inputs, dict):
        raise Untranslatable(f"{path} is a block, but was given {inputs!r}")
    body = {}
    for key, value in inputs.items():
        name = _field_for(key, fields, path)
        field, inner = fields[name], f"{path}.{name}"
        if name in body:
            raise Untranslatable(f"two inputs match {inner}")
        if "block" in field:
            body[name] = [_block(item, field["block"], inner, references) for item in _listed(value)]
        else:
            body[name] = _value(value, field["type"], inner, references)
    return body


def _value(value, type_, path, references):
    match type_, value:
        case _, None:
            return None
        case ["list" | "set", item_type], _:
            return [_value(item, item_type, path, references) for item in _listed(value)]
        case ["map", item_type], dict():
            return {_literal(key): _value(item, item_type, path, references) for key, item in value.items()}
        case ["object", types], dict():
            fields = {name: {"type": each} for name, each in types.items()}
            return dict.fromkeys(types) | _block(value, fields, path, references)
        case str(), str():
            return references.get(value) or _literal(value)
        case str(), bool() | int() | float():
            return value
    raise Untranslatable(f"{path} is of type {type_}, but was given {value!r}")


def _listed(value):
    """Pulumi flattens a list that holds at most one item."""
    return value if isinstance(value, list) else [value]


def _literal(text):
    """Every string in Terraform JSON is a template."""
    return text.replace("${", "$${").replace("%{", "%%{")
