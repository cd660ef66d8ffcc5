"""Testing the tests: whether the gates, the baseline and the cases' rules notice damaged results."""
