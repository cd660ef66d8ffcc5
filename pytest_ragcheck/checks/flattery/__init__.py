"""Cases that make a retriever look better than it is. All of this is advice, which fails nothing."""
