"""Typed values to JSON and back. An annotation becomes a tree of shapes, once."""
