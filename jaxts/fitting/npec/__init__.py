"""NPEC's embeddings, its ensemble and its vote."""
