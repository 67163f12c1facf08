import numpy as np


def resample(values, length, times=None):
    """One series (time, channel) at `length` even steps, without its padding and its gaps."""
    values = np.asarray(values, np.float64)
    times = np.arange(len(values)) if times is None else np.asarray(times)
    end = np.flatnonzero(~np.isnan(values).all(axis=1))[-1]
    wanted = np.linspace(times[0], times[end], length)
    channels = [np.interp(wanted, times[~np.isnan(row)], row[~np.isnan(row)]) for row in values.T]
    return np.stack(channels, axis=1)
