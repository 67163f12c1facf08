"""Lloyd's iteration in PyTorch, in full float32, and in flash-kmeans."""

import numpy as np
import torch

torch.backends.cuda.matmul.allow_tf32 = False
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def on_device(array: np.ndarray | torch.Tensor) -> torch.Tensor:
    return torch.as_tensor(array, device=DEVICE)


def finished(tensor: torch.Tensor) -> torch.Tensor:
    if tensor.is_cuda:
        torch.cuda.synchronize()
    return tensor


def lloyd(points: torch.Tensor, centres: torch.Tensor, max_iter: int) -> tuple[np.ndarray, int]:
    """The labels once none changes, and the iterations that took."""
    # A last column of ones counts the points in the same pass that sums them.
    terms = torch.cat([points, torch.ones_like(points[:, :1])], dim=1)
    previous = None
    for n_iter in range(1, max_iter + 1):  # noqa: B007
        labels = torch.addmm((centres * centres).sum(1), points, centres.T, alpha=-2).argmin(1)
        if previous is not None and torch.equal(labels, previous):
            break
        sums = terms.new_zeros(len(centres), terms.shape[1]).index_add_(0, labels, terms)
        centres = torch.where(sums[:, -1:] > 0, sums[:, :-1] / sums[:, -1:], centres)
        previous = labels
    return labels.int().cpu().numpy(), n_iter


def flash(
    points: torch.Tensor, centres: torch.Tensor, max_iter: int, dtype: torch.dtype
) -> tuple[np.ndarray, int]:
    """flash-kmeans 0.3, with its estimator's tolerance. Triton multiplies float32 as TF32."""
    # The package's own name would fall back on plain PyTorch without saying so.
    from flash_kmeans.kmeans_triton_impl import batch_kmeans_Euclid

    labels, _, n_iter = batch_kmeans_Euclid(
        points[None].to(dtype),
        len(centres),
        max_iters=max_iter,
        tol=1e-8,
        init_centroids=centres[None].to(dtype),
    )
    return labels[0].int().cpu().numpy(), n_iter
