"""Time every public call beside its nearest peer, at three sizes and in each form of input."""
