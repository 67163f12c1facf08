"""scikit-learn estimators: they validate, call `jaxts.fitting` and show NumPy results."""
