"""The values that every other part passes around, and errors, files and wording. Nothing here knows a feature."""
