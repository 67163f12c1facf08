"""Drive k-means from the host: on one device, on several, or streamed."""
