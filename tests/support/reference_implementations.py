"""Independent, unoptimised implementations that give expected values, shared by tests and benchmarks."""

import numpy as np
from osgeo import gdal, ogr

from geohawk.core.grouping.network import CHANNEL_COUNT, HUBER_DELTA, MOMENTUM, create_initial_state

gdal.UseExceptions()


def compute_brute_force_idw(xy, values, grid, reach, power, neighbours, smoothing=0):
    """Return the IDW surface on `grid` from the full distance matrix, with NaN farther than `reach` from any site."""
    is_finite = np.isfinite(values)
    sites, site_indices = np.unique(xy[is_finite], axis=0, return_inverse=True)
    site_means = np.bincount(site_indices.ravel(), values[is_finite]) / np.bincount(site_indices.ravel())
    x = grid.west + (np.arange(grid.column_count) + 0.5) * grid.cell_width
    y = grid.north - (np.arange(grid.row_count) + 0.5) * grid.cell_height
    distances = np.hypot(x[None, :, None] - sites[:, 0], y[:, None, None] - sites[:, 1])
    nearest = np.argsort(distances, axis=2)[:, :, : neighbours or None]
    weights = np.hypot(np.take_along_axis(distances, nearest, axis=2), smoothing or 1e-12) ** -power
    return np.where(
        distances.min(axis=2) <= reach, (weights * site_means[nearest]).sum(axis=2) / weights.sum(axis=2), np.nan
    )


def create_gdal_points(xy, values):
    """Return an in-memory GDAL dataset of points at `xy`, with `values` as z coordinates."""
    dataset = gdal.GetDriverByName("MEM").Create("", 0, 0, 0, gdal.GDT_Unknown)
    layer = dataset.CreateLayer("points")
    for (x, y), z in zip(xy.tolist(), values.tolist(), strict=True):
        feature, point = ogr.Feature(layer.GetLayerDefn()), ogr.Geometry(ogr.wkbPoint25D)
        point.AddPoint(x, y, z)
        feature.SetGeometry(point)
        layer.CreateFeature(feature)
    return dataset


def compute_gdal_idw(points, grid, radius=None, neighbours=12, threads="ALL_CPUS"):
    """Return the IDW surface from `gdal.Grid`. If `radius` is None, every point contributes to every cell."""
    west, south, east, north = grid.extent
    algorithm = f"invdistnn:power=2:max_points={neighbours}:radius={radius}" if radius else "invdist:power=2"
    with gdal.config_option("GDAL_NUM_THREADS", threads):
        result = gdal.Grid(
            "",
            points,
            format="MEM",
            width=grid.column_count,
            height=grid.row_count,
            outputBounds=[west, north, east, south],
            algorithm=algorithm,
        )
    return result.ReadAsArray()


def train_reference_network(task, training, run, candidate, start=None):
    """Return the predictions of one network trained with standard PyTorch components: Conv2d, autograd and SGD."""
    import torch
    from torch import nn

    start = start or create_initial_state(task, training)
    images, target = torch.from_numpy(start.images[candidate])[:, None], torch.from_numpy(start.target)
    network = nn.Sequential(
        nn.Conv2d(1, CHANNEL_COUNT, 2, stride=1), nn.ReLU(), nn.Flatten(), nn.Linear(start.heads.shape[1], 1)
    )
    initial_parameters = start.kernels[run, :, :4], start.kernels[run, :, 4], start.heads[run], np.zeros(1)
    with torch.no_grad():
        for parameter, values in zip(network.parameters(), initial_parameters, strict=True):
            parameter.copy_(torch.tensor(values).reshape(parameter.shape))
    optimiser = torch.optim.SGD(network.parameters(), training.rate, MOMENTUM)
    schedule = torch.optim.lr_scheduler.StepLR(optimiser, training.drop_every, training.rate_drop)
    for row_order in start.row_order[:, run]:
        for rows in torch.from_numpy(row_order).split(training.batch):
            optimiser.zero_grad()
            nn.functional.huber_loss(network(images[rows])[:, 0], target[rows], delta=HUBER_DELTA).backward()
            optimiser.step()
        schedule.step()
    return network(images).detach().numpy()[:, 0] * start.target_std + start.target_mean


def sphere(x):
    return (x**2).sum(axis=1)


def rastrigin(x):
    return (x**2 - 10 * np.cos(2 * np.pi * x) + 10).sum(axis=1)


def ackley(x):
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt((x**2).mean(axis=1))) - np.exp(np.cos(2 * np.pi * x).mean(axis=1))


# Maps each optimisation benchmark function to the half-width of its standard bounds.
TEST_FUNCTIONS = {sphere: 100, rastrigin: 5.12, ackley: 32}
