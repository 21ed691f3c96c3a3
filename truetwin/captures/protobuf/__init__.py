"""Protobuf, gRPC and gRPC-web bodies, laid out for `inspect`."""
