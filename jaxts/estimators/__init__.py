"""scikit-learn estimators: they validate, run a recipe and show NumPy results."""
