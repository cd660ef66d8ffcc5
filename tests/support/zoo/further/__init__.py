"""More retrievers. The checks were improved on these, and do not yet name the cause of every one."""
