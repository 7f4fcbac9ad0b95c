"""Using a model, with ONNX Runtime and no PyTorch."""
