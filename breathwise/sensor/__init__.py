"""Bytes and files to timed samples."""
