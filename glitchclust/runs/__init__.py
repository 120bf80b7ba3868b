"""The Run: its assembly, its edits and its store."""
