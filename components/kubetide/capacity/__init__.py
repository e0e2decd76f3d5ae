"""Arithmetic: node shapes, packing and scaling."""
