"""rclpy's messages, from the fields that the codecs give."""

from array import array
from importlib import import_module
from typing import Any

from monty_ros.codecs.headers import Fields, Message


def build(kind: Any, fields: Fields) -> Message:
    message = kind()
    for name, value in fields.items():
        if isinstance(value, dict):
            value = build(type(getattr(message, name)), value)
        elif isinstance(value, bytes) and not isinstance(getattr(message, name), bytes):
            value = array("B", value)  # rclpy would check any other sequence byte by byte
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            item = kind.SLOT_TYPES[[*kind.get_fields_and_field_types()].index(name)].value_type
            item = getattr(import_module(".".join(item.namespaces)), item.name)
            value = [build(item, each) for each in value]
        setattr(message, name, value)
    return message
