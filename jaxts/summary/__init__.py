"""What a fitted model's clusters are like: their curves, their traits, and a sentence for each.

All but the members' scores is NumPy on a sample, so that it compiles nothing.
"""
