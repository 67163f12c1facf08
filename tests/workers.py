"""Run a function in fresh processes, on simulated CPU devices or as hosts joined over loopback."""

import os
import pickle
import socket
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import jax


def run_workers(function, folder, n_devices=1, n_hosts=1):
    """What `function`, named as "module:name", returns on each host."""
    settings = {
        "JAX_PLATFORMS": "cpu",
        "JAX_NUM_CPU_DEVICES": str(n_devices),
        "JAX_DISABLE_MOST_OPTIMIZATIONS": "1",
        "JAX_ENABLE_COMPILATION_CACHE": "0",
    }
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    outs = [folder / str(rank) for rank in range(n_hosts)]
    workers = [
        subprocess.Popen(
            [sys.executable, "-m", __name__, function, *map(str, (out, port, n_hosts, rank))],
            cwd=Path(__file__).parents[1],
            env=os.environ | settings,
        )
        for rank, out in enumerate(outs)
    ]
    try:
        assert not any(worker.wait(900) for worker in workers)
    finally:
        for worker in workers:
            worker.kill()
    return [pickle.loads(out.read_bytes()) for out in outs]


if __name__ == "__main__":
    function, out, port, n_hosts, rank = sys.argv[1:]
    if int(n_hosts) > 1:
        address = f"127.0.0.1:{port}"
        jax.distributed.initialize(
            address,
            int(n_hosts),
            int(rank),
            coordinator_bind_address=address,
            cluster_detection_method="deactivate",
        )
    Path(out).write_bytes(pickle.dumps(resolve_name(function)()))
