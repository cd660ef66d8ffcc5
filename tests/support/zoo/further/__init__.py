"""More retrievers. The checks were improved on these, and do not name the cause of every one."""
