import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from jaxts import datasets


@pytest.mark.parametrize("generate", [datasets.cylinder_bell_funnel, datasets.control_charts])
def test_series_are_seeded_and_their_classes_can_be_told_apart(generate):
    X, y = generate()
    np.testing.assert_array_equal(X, generate()[0])
    assert KNeighborsClassifier(1).fit(X, y).score(*generate(random_state=1)) > 0.85


def test_points_drift_and_turn_over():
    slices, classes = datasets.drifting_points(4000, 6, drift=0.5)
    assert len({len(points) for points in slices}) > 1
    first, last = (slices[step][classes[step] == 0].mean(axis=0) for step in (0, 5))
    assert np.linalg.norm(last - first) == pytest.approx(2.5, abs=0.1)
