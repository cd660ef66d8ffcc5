"""Misses of known cause, planted in a hybrid retriever on ClapNQ, and what the plugin makes of them.

Each fault starts from cases that the sound retriever finds. `true_cause` then decides, from the retriever's insides and
with none of the plugin's code, which attempts became misses of that cause. What the plugin says selects nothing.
"""
