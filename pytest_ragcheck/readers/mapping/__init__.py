"""Cases in a shape of their owner's, read through a map that says which of their fields are ours.

`table` lays a file out as rows and columns, and `reading` makes cases of it by a map. Before that, `questions` finds
each unused field that could change a verdict. `proposal` suggests a map, from the usual `names` and from a corpus.
"""
