"""Protobuf text: an AscGraphDef, alone or inside a GE graph or an ONNX model."""
