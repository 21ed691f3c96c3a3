"""A compiled descriptor set, which gives fields their names and types."""

from graphlib import CycleError, TopologicalSorter

from google.protobuf.descriptor import Descriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import DecodeError

from truetwin.errors import InputError

_REMEDY = "compile it with: protoc --include_imports --descriptor_set_out=api.pb api.proto"
_TYPES_LISTED = 10


def load_schema(descriptor_set: bytes, message_type: str) -> Descriptor:
    """The named message type."""
    files = _files(descriptor_set)
    pool = _pool(files)
    try:
        root: Descriptor = pool.FindMessageTypeByName(message_type.removeprefix("."))
    except (KeyError, TypeError, UnicodeError):
        known = [f"{file.package}.{kind.name}".lstrip(".") for file in files.values() for kind in file.message_type]
        raise InputError(
            f"the descriptor set has no message type {message_type!r}; give a full name"
            + (f", such as {', '.join(known[:_TYPES_LISTED])}" if known else "")
        ) from None
    return root


def _bad_set(cause: str) -> InputError:
    return InputError(f"the descriptor set {cause}; {_REMEDY}")


def _files(descriptor_set: bytes) -> dict[str, FileDescriptorProto]:
    try:
        listed = FileDescriptorSet.FromString(descriptor_set).file
    except (DecodeError, UnicodeError, RecursionError):
        raise _bad_set("is not a compiled FileDescriptorSet") from None
    files: dict[str, FileDescriptorProto] = {}
    for file in listed:
        if files.setdefault(file.name, file) != file:
            raise _bad_set(f"holds two different files named {file.name!r}")
    if not files:
        raise _bad_set("holds no files")
    return files


def _pool(files: dict[str, FileDescriptorProto]) -> DescriptorPool:
    try:
        order = list(TopologicalSorter({name: file.dependency for name, file in files.items()}).static_order())
    except CycleError:
        raise _bad_set("has files that import each other") from None
    pool = DescriptorPool()
    for name in order:
        if name not in files:
            raise _bad_set(f"lacks the imported file {name!r}")
        try:
            pool.AddSerializedFile(files[name].SerializeToString())
        except (TypeError, KeyError, ValueError) as error:
            raise _bad_set(f"has an invalid file, {name!r} ({error})") from None
    return pool
