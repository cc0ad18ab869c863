"""The stored form of a model, which files and pickles share. docs/model-file.md defines it."""
