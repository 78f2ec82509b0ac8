"""Agent files and run folders: tensors and JSON only."""
