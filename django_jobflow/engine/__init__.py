"""Every write, a verb to a file. Each verb works on a set: one job is a set of one.

Locks are always taken in this order: claims, then the roots of trees, then tickets and slots.
The lock on a root stands for every node under it.
"""
