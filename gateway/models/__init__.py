"""Finds an embedding model's files, and converts those that ONNX Runtime cannot run."""
