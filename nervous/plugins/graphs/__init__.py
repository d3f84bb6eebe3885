"""Runs jobs that are graphs of commands, functions, agents and human decisions.

`definition` parses and checks a graph, `routing` decides which nodes start, `execution` runs one node, and `judging`
holds the rules of loops. `driver` ties them together, and is the place to start reading.
"""
