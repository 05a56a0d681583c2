"""Inference: rule tables, the assistant, voting and the model file."""
