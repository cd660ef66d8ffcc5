"""The one evaluation behind pytest, rag-cases and evaluate(): a plan, carried out on a system, ends in a report."""
