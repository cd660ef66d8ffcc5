"""The report, and every output that is drawn from it. Nothing here can reach a run or a retriever."""
